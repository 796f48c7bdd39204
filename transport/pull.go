package transport

import (
	"context"
	"errors"
	"fmt"
	"time"

	"replicator/internal/alarm"
	"replicator/internal/batch"
	"replicator/internal/pb/linkpb"
	"replicator/vclock"
)

// gateRecheck is how often a waiting batch looks at the clock and at the other links.
const gateRecheck = 250 * time.Millisecond

// errOvertaken restarts a pull that is delivering what a relay brought long ago.
var errOvertaken = errors.New("overtaken by a relay")

// pull is one stream of one origin's batches.
type pull struct {
	*connection
	origin vclock.Origin
	direct bool
	// fresh and stale count the batches that were taken, and that were already held.
	fresh, stale int
}

func (c *connection) pullDirect(ctx context.Context, origin vclock.Origin) error {
	for {
		p := pull{connection: c, origin: origin, direct: true}
		if err := p.run(ctx, ctx); !errors.Is(err, errOvertaken) {
			return err
		}
	}
}

// run pulls until it fails or ctx ends. Relays that it starts last within outer.
func (p *pull) run(ctx, outer context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	chunks, err := p.client.Pull(ctx, &linkpb.PullRequest{
		Hello: p.hello(p.peer), Region: p.origin.Region, Incarnation: p.origin.Incarnation, After: p.gate.head(p.origin).Seq,
	})
	if err != nil {
		return err
	}
	var data []byte
	for {
		b, err := batch.Decode(data)
		if errors.Is(err, batch.ErrShort) {
			p.await(p.opts.Clock.Elapsed())
			chunk, err := chunks.Recv()
			if err != nil {
				return err
			}
			p.await(-1)
			if len(data) == 0 {
				data = chunk.GetData()
			} else {
				data = append(data, chunk.GetData()...)
			}
			continue
		} else if err != nil {
			return err
		}
		data = data[len(b.Raw):]
		if err := p.deliver(ctx, outer, b); err != nil {
			return err
		}
	}
}

func (p *pull) await(since time.Duration) {
	if p.direct {
		p.awaitedSince.Store(int64(since))
	}
}

// deliver waits for tokens, for room at the writer and for the gate.
func (p *pull) deliver(ctx, outer context.Context, b *batch.Batch) error {
	if b.Origin != p.origin {
		return fmt.Errorf("asked for the batches of %s, and got another origin's", p.origin)
	}
	if p.direct {
		p.mu.Lock()
		p.arriving = b.Stamp
		p.mu.Unlock()
	}
	if err := p.throttle.wait(ctx, len(b.Raw), len(b.IDs), p.markHeldBack); err != nil {
		return err
	}
	sum, began := b.Sum(), p.opts.Clock.Elapsed()
	for {
		wake := p.opts.Writer.Full()
		if wake == nil {
			wake = p.gate.opened.Next()
			outcome, missing, err := p.gate.offer(p.peer, b, sum)
			if err != nil {
				return err
			}
			switch outcome {
			case taken:
				if p.fresh++; p.fresh == 1 && p.direct {
					p.opts.Alarms.Set(alarm.LinkRefused, p.peer, "")
				}
				return nil
			case alreadyHeld:
				if p.stale++; p.gate.head(p.origin).Stamp > b.Stamp.Add(slowAfter) && p.direct {
					return errOvertaken
				}
				return nil
			case lacksCause:
				p.relayIfNeeded(outer, missing, max(p.opts.Clock.Elapsed()-began, p.opts.Time.Now().Sub(b.Stamp.Time())))
			case tooEarly:
				p.alarmTooEarly(b)
			}
		}
		p.markHeldBack()
		select {
		case <-wake:
		case <-p.opts.Clock.After(gateRecheck):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (p *pull) alarmTooEarly(b *batch.Batch) {
	origin := b.Origin.Region
	p.opts.Alarms.RaiseFor(8*gateRecheck, alarm.ClockSkew, "stamps of "+origin, fmt.Sprintf(
		"%s has stamped a batch %s, more than max_skew ahead of the time in %s, so it waits at the gate; correct whichever clock is wrong",
		origin, b.Stamp, p.opts.Self.Region))
}
