package api

import (
	"context"
	"sync"
	"time"

	"replicator/internal/base/problem"
)

const (
	// A reservation of up to smallReservation may use the whole budget.
	smallReservation = 1 << 20
	// memoryTimeout is how long a request waits for memory before it is refused.
	memoryTimeout = 5 * time.Second
	// While one waits, clients that are evictAfter behind are interrupted.
	evictAfter = 500 * time.Millisecond
)

var errNoMemory = problem.New(problem.Busy, "the memory for requests in flight is used up; try again, or send fewer large requests at once")

// budget shares out memory among requests so that no kind of client can starve
// the rest. Large reservations stop at three quarters of it, and those of requests
// that will wait for other regions at half. One large reservation at a time may
// overdraw, or half-read bodies could all wait for each other.
type budget struct {
	total int

	mu        sync.Mutex
	used      int
	claims    map[*reservation]struct{}
	overdraft *reservation
	// freed is closed when memory comes back. It is nil while nobody waits.
	freed chan struct{}
}

func newBudget(total int) *budget { return &budget{total: total, claims: map[*reservation]struct{}{}} }

// reservation is one request's part of a budget.
type reservation struct {
	budget *budget
	// lasting is set for a request that keeps its memory while it waits for other regions.
	lasting bool
	// interrupt interrupts the request's current read or write. It must not block.
	interrupt func()

	// The budget's lock guards the rest.
	size    int
	behind  time.Time // since when the client is awaited; zero if it is not
	evicted bool
}

// grow raises the reservation to size, waiting for room if it must.
func (c *reservation) grow(ctx context.Context, size int) error {
	freed := c.tryGrow(size)
	if freed == nil {
		return nil
	}
	giveUp, again := time.NewTimer(memoryTimeout), time.NewTicker(evictAfter/4)
	defer giveUp.Stop()
	defer again.Stop()
	for ; freed != nil; freed = c.tryGrow(size) {
		select {
		case <-freed:
		case <-again.C:
			c.budget.evict()
		case <-giveUp.C:
			return errNoMemory
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// tryGrow returns nil if it succeeds, or else what to wait for.
func (c *reservation) tryGrow(size int) <-chan struct{} {
	b := c.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	ceiling := b.total
	if c.lasting {
		ceiling = b.total / 2
	} else if size > smallReservation {
		ceiling = b.total / 4 * 3
	}
	switch {
	case b.overdraft == c:
	case b.used-c.size+size <= ceiling:
		c.set(size)
	case b.overdraft == nil && size > smallReservation && !c.lasting:
		b.overdraft = c
		c.set(c.size)
	default:
		if b.freed == nil {
			b.freed = make(chan struct{})
		}
		return b.freed
	}
	return nil
}

// makeLasting is for a request that is seen to wait only once it has been read. It is in
// memory already, so waiting for room would save none.
func (c *reservation) makeLasting(size int) bool {
	b := c.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.used-c.size+size > b.total/2 {
		return false
	}
	if b.overdraft == c {
		b.overdraft = nil
	}
	c.lasting = true
	c.set(size)
	return true
}

// resize sets the reservation to what the request turned out to need.
func (c *reservation) resize(size int) {
	b := c.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.overdraft == c && size > smallReservation {
		return
	}
	if b.overdraft == c {
		b.overdraft = nil
	}
	c.set(size)
	if size == 0 {
		delete(b.claims, c)
	}
	if b.freed != nil {
		close(b.freed)
		b.freed = nil
	}
}

func (c *reservation) release() { c.resize(0) }

func (c *reservation) set(size int) {
	c.budget.used += size - c.size
	c.size = size
	c.budget.claims[c] = struct{}{}
}

// await runs transfer, which blocks on the client, and reports whether the
// client was interrupted meanwhile. It counts as behind since the given time.
func (c *reservation) await(since time.Time, transfer func()) (evicted bool) {
	b := c.budget
	b.mu.Lock()
	c.behind = since
	b.mu.Unlock()
	transfer()
	b.mu.Lock()
	defer b.mu.Unlock()
	c.behind = time.Time{}
	return c.evicted
}

func (b *budget) evict() {
	b.mu.Lock()
	defer b.mu.Unlock()
	limit := time.Now().Add(-evictAfter)
	for c := range b.claims {
		if !c.evicted && !c.behind.IsZero() && c.behind.Before(limit) {
			c.evicted = true
			c.interrupt()
		}
	}
}
