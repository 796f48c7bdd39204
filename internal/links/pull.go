package links

import (
	"errors"
	"fmt"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/journal/batch"
	"replicator/internal/links/linkpb"
	"replicator/internal/links/peernet"
	"replicator/transport"
	"replicator/vclock"
)

// pull is one stream of one origin's batches.
type pull struct {
	*connection
	origin vclock.Origin
	// direct is set if the origin is the peer itself. Any other pull is a relay.
	direct bool
	// compares is set for a relay that looks for a cut, and done for one that it has replaced.
	compares, done bool
	// leasedUntil keeps a relay going although the origin's own link is up.
	leasedUntil time.Duration

	chunks peernet.Stream[[]byte]
	data   []byte
	// fedAt is the last time that the pull was not waiting for the network.
	fedAt time.Duration
	// next has waited since arrivedAt for tokens, for room at the writer or for the gate.
	next      *batch.Batch
	sum       batch.Hash
	debt      transport.Debt
	arrivedAt time.Duration
	// fresh and stale count the batches that were taken, and that were already held.
	fresh, stale int
}

func (c *connection) startPull(p *pull, after uint64) {
	p.connection = c
	c.pulls = append(c.pulls, p)
	p.request(after)
}

func (p *pull) request(after uint64) {
	p.data = nil
	p.fedAt = p.now
	p.chunks = p.Pull(&linkpb.PullRequest{
		Hello: p.hello(p.peer), Region: p.origin.Region, Incarnation: p.origin.Incarnation, After: after,
	})
}

func (p *pull) step() (worked bool, err error) {
	if p.done {
		return false, nil
	}
	if p.next == nil {
		worked, err = p.receive()
		if p.next == nil {
			return worked, err
		}
	}
	p.fedAt = p.now
	if err := p.deliver(); err != nil {
		return false, err
	}
	if p.next != nil {
		p.heldBack = p.now
	}
	return worked || p.next == nil, nil
}

// receive decodes the next batch, with at most one more chunk.
func (p *pull) receive() (worked bool, err error) {
	b, err := batch.Decode(p.data)
	if errors.Is(err, batch.ErrShort) {
		chunk, ok, failure := p.chunks.Next()
		if !ok {
			return false, failure
		}
		p.fedAt = p.now
		if len(p.data) == 0 {
			p.data = chunk
		} else {
			p.data = append(p.data, chunk...)
		}
		b, err = batch.Decode(p.data)
	}
	switch {
	case errors.Is(err, batch.ErrShort):
		return true, nil
	case err != nil:
		return false, transport.Refuse("a batch from %s cannot be read: %v", p.peer, err)
	case b.Origin != p.origin:
		return false, fmt.Errorf("asked for the batches of %s, and got another origin's", p.origin)
	}
	p.data = p.data[len(b.Raw):]
	p.next, p.sum = b, b.Sum()
	p.debt = transport.Debt{Bytes: len(b.Raw), Events: len(b.IDs)}
	p.arrivedAt = p.now
	if p.direct {
		p.state.arriving.Store(int64(b.Stamp))
	}
	return true, nil
}

// deliver passes the next batch on, unless it must wait.
func (p *pull) deliver() error {
	b := p.next
	wait := p.throttle.Pay(&p.debt, *p.limits.Load(), p.now)
	if wait > 0 {
		p.throttled, p.arrivedAt = p.now, p.now
		p.stepAgainIn(wait)
		return nil
	}
	if room := p.opts.Writer.Full(); room != nil {
		if p.room == nil {
			p.room = room
		}
		return nil
	}
	if !p.opts.MayTake() || p.mustWaitForPeers(b) {
		p.arrivedAt = p.now
		p.stepAgainIn(backlogPoll)
		return nil
	}
	if p.awaitsAgreement(b) {
		return nil
	}
	outcome, missing, err := p.gate.offer(p.peer, b, p.sum, p.needs(b.Last()))
	if err != nil {
		return p.findCut(err)
	}
	switch outcome {
	case taken:
		p.next = nil
		p.fresh++
		p.noteTaken(b)
		if p.fresh == 1 && p.direct {
			p.opts.Alarms.Set(alarm.LinkRefused, p.peer, "")
		}
	case alreadyHeld:
		p.next = nil
		p.stale++
		// If a relay has got far ahead of this pull, skip what it brought.
		if p.direct && p.gate.head(p.origin).Stamp > b.Stamp.Add(slowAfter) {
			p.chunks.Close()
			p.request(p.gate.head(p.origin).Seq)
		}
	case lacksCause:
		p.relayIfNeeded(missing.Origin, max(p.now-p.arrivedAt, p.opts.Time.Now().Sub(b.Stamp.Time())))
	case fencedOff:
	case tooEarly:
		p.opts.Alarms.RaiseFor(8*lookEvery, alarm.ClockSkew, "stamps of "+b.Origin.Region, fmt.Sprintf(
			"%s has stamped a batch %s, more than max_skew ahead of the time in %s, so it waits at the gate; correct whichever clock is wrong",
			b.Origin.Region, b.Stamp, p.opts.Self.Region))
	}
	return nil
}

// needs reports whether the peer's own waiting batch depends on an event.
func (c *connection) needs(d vclock.Dot) bool {
	waiting := c.pulls[0].next
	return waiting != nil && waiting.Follows(d)
}
