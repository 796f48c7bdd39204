// Package transport carries the links between regions over gRPC, and paces them
// with rate limits and backoff. Nothing that it gives a link blocks, so one
// goroutine can drive all links, on this network or on a simulated one.
package transport

import (
	"context"
	"errors"
	"fmt"

	"replicator/internal/links/linkpb"
	"replicator/internal/mesh/trust"
)

// Network is the seam through which a region reaches its peers.
type Network interface {
	// Connect begins one connection to a node of a region, which may send up to window
	// bytes that have not been taken. A failure shows in its streams. It calls wake
	// whenever one of them has something new.
	Connect(region, address string, window int32, wake func()) Conn
}

// Conn is one connection to a peer. It never reconnects.
type Conn interface {
	Watch(*linkpb.Hello) Stream[*linkpb.Beat]
	Pull(*linkpb.PullRequest) Stream[[]byte]
	// Received counts the bytes that have arrived.
	Received() uint64
	Close()
}

// Stream is a sequence of messages, at either end of a connection.
type Stream[T any] interface {
	// Next returns the next message, if there is one yet.
	Next() (message T, ok bool, err error)
	Close()
}

// Source is a Stream at the end that sends.
type Source[T any] interface {
	Stream[T]
	// Wait returns when Next, having had nothing, may have something.
	Wait(context.Context) error
}

// Server is what a region offers its peers.
type Server interface {
	Watch(*linkpb.Hello) (Source[*linkpb.Beat], error)
	Pull(*linkpb.PullRequest) (Source[[]byte], error)
}

// Refuse returns a reason why two regions must not exchange batches. Trying
// again does not help until an operator has acted.
func Refuse(format string, args ...any) error { return trust.Refusal(fmt.Sprintf(format, args...)) }

// Refused reports whether either end made err with Refuse, or refused the other's certificate.
func Refused(err error) bool { return errors.As(err, new(trust.Refusal)) }
