// Package peernet is how a region reaches its peers. It has the seam, [Network], and its real
// form, [GRPC]: the library transport, with the links' messages and the mesh's certificates.
// Nothing that it gives a link blocks, so one goroutine can drive all links, on the real
// network or on a simulated one.
package peernet

import (
	"context"

	"replicator/internal/links/linkpb"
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

// Source is a Stream at the end that sends. It must never change a message that it has given.
type Source[T any] interface {
	Stream[T]
	// Wait is called after Next had no message, and returns when it may have one.
	Wait(context.Context) error
}

// Server is what a region offers its peers.
type Server interface {
	Watch(*linkpb.Hello) (Source[*linkpb.Beat], error)
	Pull(*linkpb.PullRequest) (Source[[]byte], error)
}
