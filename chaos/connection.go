package chaos

import (
	"bytes"
	"context"
	"net"
	"sync"
	"time"
)

// A direction holds at most maxChunks of chunkSize. Then it stops reading, and
// TCP holds the sender back.
const (
	chunkSize = 16 << 10
	maxChunks = 512
)

type connection struct {
	dialed way
	end    context.CancelFunc
}

// chunk is some bytes on their way, or with none, the end of the connection.
type chunk struct {
	bytes []byte
	due   time.Time
}

// carry joins an accepted connection to address until either ends.
func (n *Network) carry(in net.Conn, dialed way, address string) {
	defer in.Close()
	ctx, end := context.WithCancel(n.life)
	defer end()
	c := &connection{dialed, end}
	if address == "" || !n.admit(c) {
		return
	}
	defer n.forget(c)
	out, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return
	}
	var moving sync.WaitGroup
	move := func(source, sink net.Conn, w way) {
		queue := make(chan chunk, maxChunks)
		moving.Go(func() { n.receive(ctx, source, w, queue) })
		moving.Go(func() {
			defer end()
			n.deliver(ctx, c, sink, w, queue)
		})
	}
	move(in, out, dialed)
	move(out, in, way{dialed.to, dialed.from})
	<-ctx.Done()
	in.Close()
	out.Close()
	moving.Wait()
}

func (n *Network) admit(c *connection) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.path(c.dialed).refused {
		return false
	}
	n.open[c] = struct{}{}
	return true
}

func (n *Network) forget(c *connection) {
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.open, c)
}

func (n *Network) receive(ctx context.Context, source net.Conn, w way, queue chan<- chunk) {
	buffer := make([]byte, chunkSize)
	for {
		size, _ := source.Read(buffer) // a TCP read gives either bytes or an error
		sent, due := n.schedule(w, size, time.Now())
		select {
		case queue <- chunk{bytes.Clone(buffer[:size]), due}:
		case <-ctx.Done():
			return
		}
		if size == 0 || !sleepUntil(ctx, sent) {
			return
		}
	}
}

// schedule says when the last of size bytes leaves, and when it arrives.
func (n *Network) schedule(w way, size int, now time.Time) (sent, due time.Time) {
	n.mu.Lock()
	defer n.mu.Unlock()
	p := n.path(w)
	sent = now
	if p.BytesPerSecond > 0 {
		// Timers wake late. Without this slack, each lateness would be bandwidth lost.
		if idle := now.Add(-10 * time.Millisecond); p.busyUntil.Before(idle) {
			p.busyUntil = idle
		}
		p.busyUntil = p.busyUntil.Add(time.Duration(size) * time.Second / time.Duration(p.BytesPerSecond))
		if p.busyUntil.After(now) {
			sent = p.busyUntil
		}
	}
	return sent, sent.Add(p.Delay + time.Duration(n.rand.Int64N(int64(p.Jitter)+1)))
}

func (n *Network) deliver(ctx context.Context, c *connection, sink net.Conn, w way, queue <-chan chunk) {
	for {
		var next chunk
		select {
		case next = <-queue:
		case <-ctx.Done():
			return
		}
		if !sleepUntil(ctx, next.due) || !n.awaitSound(ctx, w) || len(next.bytes) == 0 {
			return
		}
		if w != c.dialed {
			n.mu.Lock()
			n.path(c.dialed).pulled += uint64(len(next.bytes))
			n.mu.Unlock()
		}
		if _, err := sink.Write(next.bytes); err != nil {
			return
		}
	}
}

// awaitSound waits out a silence, and reports whether the connection is still wanted.
func (n *Network) awaitSound(ctx context.Context, w way) bool {
	for {
		changed := n.changed.Next()
		n.mu.Lock()
		silent := n.path(w).silent
		n.mu.Unlock()
		if !silent {
			return ctx.Err() == nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}

func sleepUntil(ctx context.Context, t time.Time) bool {
	if wait := time.Until(t); wait > 0 {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}
