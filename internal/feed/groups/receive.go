package groups

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/hex"
	"math"
	"runtime"
	"time"

	"replicator/internal/base/tally"
	"replicator/internal/base/wire"
	"replicator/internal/feed"
	"replicator/internal/journal"
)

const (
	// DefaultLimit is the most deliveries of a receive that names no limit.
	DefaultLimit = 100
	// MaxBytes ends a receive or a page of dead letters early. It is below what a gRPC client takes by default.
	MaxBytes = 3 << 20
	// readsForMore bounds the reads of a receive that has something to deliver already.
	readsForMore = 10
)

// Receive leases up to limit events. If there is none, it waits for one up to wait.
func (m *Manager) Receive(ctx context.Context, id ID, limit int, wait time.Duration) (out []wire.Delivery, _ error) {
	if err := feed.CheckLimit(limit); err != nil {
		return nil, err
	}
	limit = cmp.Or(limit, DefaultLimit)
	g, err := m.open(id)
	if err != nil {
		return nil, err
	}
	defer g.mu.Unlock()
	deadline := m.opts.Clock.Elapsed() + wait
	for len(out) == 0 {
		if err := g.awaitReady(ctx, limit, deadline); err != nil || g.ready.Len() == 0 {
			return nil, err
		}
		out, err = g.lease(ctx, limit, m.opts.Clock.Elapsed()+g.Lease)
		if err != nil {
			return nil, err
		}
	}
	return out, nil
}

// Hold leases one event, if any is ready, until its receipt comes back. It is for a worker in this
// process, which cannot die without the group. It reads on first, so that postponed events hide no others.
func (m *Manager) Hold(ctx context.Context, id ID) ([]wire.Delivery, error) {
	g, err := m.open(id)
	if err != nil {
		return nil, err
	}
	defer g.mu.Unlock()
	if err := g.fill(ctx, g.ready.Len()+1); err != nil {
		return nil, err
	}
	return g.lease(ctx, 1, math.MaxInt64)
}

// Await waits up to wait until an event is ready, and leases nothing. It is for a caller who must make room first.
func (m *Manager) Await(ctx context.Context, id ID, wait time.Duration) (isReady bool, _ error) {
	g, err := m.open(id)
	if err != nil {
		return false, err
	}
	defer g.mu.Unlock()
	err = g.awaitReady(ctx, 1, m.opts.Clock.Elapsed()+wait)
	return g.ready.Len() > 0, err
}

// awaitReady returns once some entries are ready, and as many as are wanted if the stream has them, or else at the deadline.
func (g *group) awaitReady(ctx context.Context, want int, deadline time.Duration) error {
	opts := g.m.opts
	for {
		grown := opts.Fold.Changed()
		if g.Cursor.Order == journal.Live {
			grown = opts.Journal.ChangedFor(journal.Query{Stream: g.id.Stream})
		}
		if err := g.fill(ctx, want); err != nil || g.ready.Len() > 0 {
			return err
		}
		now := opts.Clock.Elapsed()
		if now >= deadline {
			return nil
		}
		next := deadline
		if g.timers.Len() > 0 {
			next = min(next, time.Duration(g.timers[0].key))
		}
		var timer <-chan time.Time
		if opts.Yield == nil {
			timer = opts.Clock.After(next - now)
		}
		if err := g.await(ctx, grown, timer); err != nil {
			return err
		}
	}
}

// fill reads until as many entries are ready as are wanted. Between two reads others may take the lock.
func (g *group) fill(ctx context.Context, want int) error {
	for reads := 0; ; reads++ {
		if g.deleted {
			return g.m.notFound(g.id)
		}
		g.expire()
		before := g.ready.Len()
		if err := ctx.Err(); err != nil || before >= want || before > 0 && reads >= readsForMore {
			return err
		}
		more, err := g.read(ctx)
		if g.ready.Len() > before {
			g.changed.Fire()
		}
		if err != nil || !more {
			return err
		}
		g.mu.Unlock()
		runtime.Gosched()
		g.mu.Lock()
	}
}

// lease gives out the first ready entries. It may give none, if their events have been trimmed.
func (g *group) lease(ctx context.Context, limit int, ends time.Duration) ([]wire.Delivery, error) {
	taken := g.take(limit)
	events, err := g.eventsOf(ctx, taken)
	if err != nil {
		for _, e := range taken {
			g.offer(e, 0)
		}
		return nil, err
	}
	out := make([]wire.Delivery, 0, len(taken))
	var gone []*entry
	for i, e := range taken {
		if events[i] == nil {
			g.finish(e)
			gone = append(gone, e)
			continue
		}
		g.uncache(e)
		e.state, e.receipt = leased, g.newReceipt()
		g.leases[e.receipt] = e
		g.timers.add(e, int64(ends))
		out = append(out, wire.Delivery{Receipt: formatReceipt(e.receipt), Attempt: e.Failures + 1, Alone: e.alone, Event: events[i]})
	}
	g.loseEntries(gone)
	g.m.tally.Add(tally.GroupDelivered, labelOf(g.id), uint64(len(out)))
	// A caller that waits may have set its timer before these leases began.
	g.changed.Fire()
	return out, nil
}

// take removes the entries of one receive from the ready ones.
func (g *group) take(limit int) (taken []*entry) {
	for size := 0; g.ready.Len() > 0 && len(taken) < limit; {
		e := g.ready[0]
		size += e.size
		if len(taken) > 0 && (size > MaxBytes || e.alone || taken[0].alone) {
			break
		}
		g.ready.remove(e)
		taken = append(taken, e)
	}
	return taken
}

// newReceipt is random, so it means nothing to another group, leader or lease.
func (g *group) newReceipt() uint64 {
	for {
		if receipt := g.m.opts.Random(); receipt != 0 && g.leases[receipt] == nil {
			return receipt
		}
	}
}

func formatReceipt(receipt uint64) string {
	var raw [8]byte
	binary.BigEndian.PutUint64(raw[:], receipt)
	return hex.EncodeToString(raw[:])
}

// parseReceipt returns 0, which no lease has, for a text that is not a receipt.
func parseReceipt(text string) uint64 {
	var raw [8]byte
	if len(text) != hex.EncodedLen(len(raw)) {
		return 0
	}
	if _, err := hex.Decode(raw[:], []byte(text)); err != nil {
		return 0
	}
	return binary.BigEndian.Uint64(raw[:])
}
