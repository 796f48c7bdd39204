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
	dialed direction
	end    context.CancelFunc
}

// chunk is some bytes in transit. An empty one is the end of the connection.
type chunk struct {
	bytes []byte
	due   time.Time
}

// carry proxies an accepted connection to address until either side ends.
func (n *Network) carry(in net.Conn, dialed direction, address string) {
	defer in.Close()
	ctx, end := context.WithCancel(n.ctx)
	defer end()
	c := &connection{dialed, end}
	if address == "" {
		return
	}
	admitted := n.admit(c)
	if !admitted {
		return
	}
	defer n.forget(c)
	out, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return
	}
	var moving sync.WaitGroup
	move := func(source, sink net.Conn, d direction) {
		queue := make(chan chunk, maxChunks)
		moving.Go(func() { n.receive(ctx, source, d, queue) })
		moving.Go(func() {
			defer end()
			n.deliver(ctx, c, sink, d, queue)
		})
	}
	move(in, out, dialed)
	move(out, in, direction{dialed.to, dialed.from})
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

func (n *Network) receive(ctx context.Context, source net.Conn, d direction, queue chan<- chunk) {
	buffer := make([]byte, chunkSize)
	for {
		size, _ := source.Read(buffer) // a TCP read gives either bytes or an error
		sent, due := n.schedule(d, size, time.Now())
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

func (n *Network) deliver(ctx context.Context, c *connection, sink net.Conn, d direction, queue <-chan chunk) {
	for {
		var next chunk
		select {
		case next = <-queue:
		case <-ctx.Done():
			return
		}
		if !sleepUntil(ctx, next.due) || !n.awaitPassage(ctx, d) || len(next.bytes) == 0 {
			return
		}
		if d != c.dialed {
			n.mu.Lock()
			n.path(c.dialed).downloaded += uint64(len(next.bytes))
			n.mu.Unlock()
		}
		if _, err := sink.Write(next.bytes); err != nil {
			return
		}
	}
}

// awaitPassage waits out a black hole, and reports whether the connection is still wanted.
func (n *Network) awaitPassage(ctx context.Context, d direction) bool {
	for {
		changed := n.changed.Next()
		n.mu.Lock()
		blackholed := n.path(d).blackholed
		n.mu.Unlock()
		if !blackholed {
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
