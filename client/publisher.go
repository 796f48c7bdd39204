package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
)

const (
	maxEventBytes  = 1 << 20
	maxBatchEvents = 1000
	maxBatchBytes  = 4 << 20
)

// ErrPublisherClosed is returned for events given to a Publisher after Close.
var ErrPublisherClosed = errors.New("the publisher is closed")

// PublisherOptions tune a Publisher. The zero value keeps order and acknowledges locally.
type PublisherOptions struct {
	Ack Ack
	// AllowReorder lets the publisher fail over to a region that has not yet
	// received its earlier events. Otherwise that region must first catch up,
	// and the publisher fails if it cannot.
	AllowReorder bool
}

// Publisher sends events to one stream in the order in which they were added.
// One request is in flight at a time, and what is added meanwhile forms the
// next, of at most 1,000 events or 4 MiB; no timer delays a lone event.
//
// The first request that fails for good stops it, so nothing overtakes a lost
// event, and every later call returns that error. It is safe for concurrent use.
type Publisher struct {
	client *Client
	stream string
	opts   PublisherOptions
	cancel context.CancelFunc
	done   chan struct{}

	mu      sync.Mutex
	changed chan struct{} // closed and replaced when a field below changes
	queue   []json.RawMessage
	bytes   int
	added   int
	total   Receipt
	closed  bool
	err     error
}

// NewPublisher starts a Publisher, which the caller must Close.
func (c *Client) NewPublisher(stream string, opts PublisherOptions) *Publisher {
	ctx, cancel := context.WithCancel(context.Background())
	p := &Publisher{client: c, stream: stream, opts: opts, cancel: cancel, done: make(chan struct{}), changed: make(chan struct{})}
	go p.run(ctx)
	return p
}

// Add queues an event, and waits while the queue is full. The event is
// durable only once Flush or Close has returned without an error.
func (p *Publisher) Add(ctx context.Context, event Event) error {
	text, err := event.Encode()
	if err != nil {
		return err
	}
	return p.enqueue(ctx, text)
}

// AddJSON is Add for a CloudEvent in structured JSON form. It copies event.
func (p *Publisher) AddJSON(ctx context.Context, event json.RawMessage) error {
	if !json.Valid(event) {
		return errors.New("the event is not valid JSON")
	}
	return p.enqueue(ctx, bytes.Clone(event))
}

func (p *Publisher) enqueue(ctx context.Context, event json.RawMessage) error {
	if len(event) > maxEventBytes {
		return fmt.Errorf("the event has %d bytes; the limit is 1 MiB", len(event))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	err := p.await(ctx, func() bool {
		return p.closed || (len(p.queue) < maxBatchEvents && p.bytes+len(event) <= maxBatchBytes)
	})
	if err != nil {
		return err
	}
	if p.closed {
		return ErrPublisherClosed
	}
	p.queue = append(p.queue, event)
	p.bytes += len(event)
	p.added++
	if len(p.queue) == 1 {
		p.notify()
	}
	return nil
}

// Flush waits until all events added so far are acknowledged, and returns the
// totals since the start. Even with an error, the first Accepted+Duplicates
// events are durable; the rest may or may not be, and can be sent again.
func (p *Publisher) Flush(ctx context.Context) (Receipt, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	target := p.added
	err := p.await(ctx, func() bool { return p.total.Accepted+p.total.Duplicates >= target })
	return p.total, err
}

// Close flushes and stops the publisher. If ctx ends first, the rest is abandoned.
func (p *Publisher) Close(ctx context.Context) (Receipt, error) {
	p.mu.Lock()
	p.closed = true
	p.notify()
	p.mu.Unlock()
	total, err := p.Flush(ctx)
	p.cancel()
	<-p.done
	return total, err
}

func (p *Publisher) run(ctx context.Context) {
	defer close(p.done)
	p.mu.Lock()
	defer p.mu.Unlock()
	for {
		if err := p.await(ctx, func() bool { return len(p.queue) > 0 }); err != nil {
			return
		}
		batch := p.queue
		opts := []PublishOption{WithAck(p.opts.Ack)}
		if !p.opts.AllowReorder {
			opts = append(opts, WithAfter(p.total.Cursor))
		}
		p.queue, p.bytes = nil, 0
		p.notify()

		p.mu.Unlock()
		receipt, err := p.client.publish(ctx, p.stream, batch, opts)
		p.mu.Lock()

		if err != nil {
			sent := p.total.Accepted + p.total.Duplicates
			p.err = fmt.Errorf("publishing events %d to %d of this publisher to %s: %w", sent+1, sent+len(batch), p.stream, err)
		} else {
			p.total.Accepted += receipt.Accepted
			p.total.Duplicates += receipt.Duplicates
			p.total.Differing += receipt.Differing
			p.total.FirstDiffering = cmp.Or(p.total.FirstDiffering, receipt.FirstDiffering)
			p.total.Uncompared += receipt.Uncompared
			p.total.Cursor = receipt.Cursor
		}
		p.notify()
	}
}

// await is called with mu held, and releases it while it waits.
func (p *Publisher) await(ctx context.Context, ready func() bool) error {
	for p.err == nil && !ready() {
		if err := ctx.Err(); err != nil {
			return err
		}
		changed := p.changed
		p.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		p.mu.Lock()
	}
	return p.err
}

func (p *Publisher) notify() {
	close(p.changed)
	p.changed = make(chan struct{})
}
