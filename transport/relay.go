package transport

import (
	"context"
	"math"
	"time"

	"replicator/internal/clock"
	"replicator/vclock"
)

// A peer that sent a batch holds all its causes, so it can stand in for their
// origin. That costs a second copy on the wire if the origin's own link works
// after all, so a relay is on a lease, and one that brought little rests.
const (
	slowAfter  = 2 * time.Second
	relayLease = 3 * time.Second
	relayRest  = 30 * time.Second
)

// relayIfNeeded starts to pull an origin through this peer if its own link is
// down, or has left a batch of the given age waiting. A link that this region
// itself holds back, by its limits or its disk, is not slow.
func (c *connection) relayIfNeeded(ctx context.Context, origin vclock.Origin, age time.Duration) {
	own := c.links[origin.Region]
	if own == nil || own == c.link {
		return
	}
	now, down := c.opts.Clock.Elapsed(), own.isDown()
	slow := age > slowAfter && now-time.Duration(own.heldBack.Load()) > slowAfter

	c.relayMu.Lock()
	defer c.relayMu.Unlock()
	const running = math.MaxInt64
	if after := c.relayAfter[origin]; after == running || !down && (!slow || now < after) {
		return
	}
	c.relayAfter[origin] = running
	c.group.Go(func() error {
		rest, err := c.relay(ctx, origin, own, !down)
		c.relayMu.Lock()
		defer c.relayMu.Unlock()
		c.relayAfter[origin] = c.opts.Clock.Elapsed() + rest
		return err
	})
}

// relay pulls for as long as the origin's own link is down, and for a lease
// first if asked. It returns how long to rest afterwards.
func (c *connection) relay(outer context.Context, origin vclock.Origin, own *link, leased bool) (time.Duration, error) {
	ctx, cancel := context.WithCancel(outer)
	defer cancel()
	c.group.Go(func() error {
		defer cancel()
		wait := gateRecheck
		if leased {
			wait = relayLease
		}
		for clock.Sleep(ctx, c.opts.Clock, wait) == nil && own.isDown() {
			wait = gateRecheck
		}
		return nil
	})
	p := pull{connection: c, origin: origin}
	if err := p.run(ctx, outer); ctx.Err() == nil {
		return 0, err
	}
	if leased && p.fresh <= 4*p.stale {
		return relayRest, nil
	}
	return 0, nil
}
