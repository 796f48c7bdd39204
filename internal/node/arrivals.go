package node

import (
	"context"
	"net"
	"net/http"
	"sync"
	"time"
)

// arriveWithin is how long a connection that has been accepted gets to send its first request.
const arriveWithin = 250 * time.Millisecond

// arrivals follows the connections whose first request has yet to reach a handler.
// Shutdown drops those unanswered, and a node that only opens its region anew must not.
type arrivals struct {
	mu      sync.Mutex
	pending map[net.Conn]bool
	changed chan struct{}
}

type connKey struct{}

func watchArrivals(s *http.Server) *arrivals {
	a := &arrivals{pending: map[net.Conn]bool{}, changed: make(chan struct{}, 1)}
	handler, connState := s.Handler, s.ConnState
	s.ConnContext = func(ctx context.Context, c net.Conn) context.Context {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.pending[c] = true
		return context.WithValue(ctx, connKey{}, c)
	}
	s.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		a.forget(r.Context().Value(connKey{}).(net.Conn))
		handler.ServeHTTP(w, r)
	})
	s.ConnState = func(c net.Conn, state http.ConnState) {
		if state == http.StateClosed {
			a.forget(c)
		}
		if connState != nil {
			connState(c, state)
		}
	}
	return a
}

func (a *arrivals) forget(c net.Conn) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.pending, c)
	select {
	case a.changed <- struct{}{}:
	default:
	}
}

// wait is for a server that accepts no more connections.
func (a *arrivals) wait(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, arriveWithin)
	defer cancel()
	for a.any() && ctx.Err() == nil {
		select {
		case <-a.changed:
		case <-ctx.Done():
		}
	}
}

func (a *arrivals) any() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.pending) > 0
}
