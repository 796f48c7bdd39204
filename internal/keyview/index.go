package keyview

import (
	"context"
	"errors"
	"slices"
	"time"

	"replicator/event"
	"replicator/internal/batch"
	"replicator/internal/journal"
	"replicator/internal/keyed"
	"replicator/vclock"
)

// Most writes settle before anyone reads their key, and indexing them would be
// wasted. So the overlay is kept up only while keys are being read, or while a
// backlog waits for a member. A read indexes whatever is still missing.
const (
	keepWarm     = 10 * time.Second
	largeBacklog = 100_000
)

// Run keeps the overlay ready for reads until ctx ends.
func (v *View) Run(ctx context.Context) error {
	for ctx.Err() == nil {
		grown := v.journal.Changed()
		if err := v.CatchUp(ctx); err != nil {
			return err
		}
		select {
		case <-grown:
		case <-ctx.Done():
		}
	}
	return nil
}

// CatchUp is one round of Run. It drops what has settled and, if the overlay is
// wanted, indexes what the journal holds.
func (v *View) CatchUp(ctx context.Context) (err error) {
	for held, more := v.journal.Heads().Clock(), v.wanted(); more && err == nil && ctx.Err() == nil; {
		v.mu.Lock()
		more, err = v.indexNext(held)
		v.mu.Unlock()
	}
	return err
}

func (v *View) wanted() bool {
	p := v.fold.Progress()
	settled, _ := p.Heads.Totals()
	held, _ := v.journal.Heads().Totals()
	v.mu.Lock()
	defer v.mu.Unlock()
	v.overlay.forget(p.Last())
	return v.clock.Elapsed() < v.readUntil || held-settled > largeBacklog && v.fold.Waiting() && len(p.Rules.Streams) > 0
}

// indexNext adds one batch to the overlay, and reports whether more of what
// held covers may be missing.
func (v *View) indexNext(held vclock.Clock) (more bool, err error) {
	p, o := v.fold.Progress(), &v.overlay
	folded := p.Heads.Clock()
	if o.reader == nil || o.version != p.Rules.Version {
		o.reset(p.Rules.Version)
		o.indexed, v.hot = nil, hotKeys{}
	}
	if o.reader == nil || !o.indexed.Covers(folded) {
		// A write that settled unindexed has voided no snapshot, though it may precede one.
		if slices.ContainsFunc(p.Heads, func(h batch.Head) bool { return h.Work > o.indexed.Get(h.Origin) }) {
			v.hot = hotKeys{}
		}
		o.indexed = o.indexed.Merge(folded)
		o.reader = v.journal.NewReader(o.indexed, journal.Query{})
	}
	if o.indexed.Covers(held) {
		return false, nil
	}
	b, err := o.reader.Next()
	if errors.Is(err, journal.ErrTrimmed) {
		return true, nil // the fold has moved on since, and the next call follows it
	} else if b == nil {
		return false, err
	}
	o.indexed = o.indexed.With(b.Last())

	stream, isDecision := keyed.DecidedStream(b.Stream)
	if p.Rules.Streams[stream].Conflicts == nil {
		return true, nil
	}
	if isDecision {
		c, err := keyed.DecisionChange(b)
		v.add(stream, c.Key, b.Place(0))
		return true, err
	}
	return true, v.indexEvents(b)
}

func (v *View) indexEvents(b *batch.Batch) error {
	if err := v.unpack(b); err != nil {
		return err
	}
	for i, raw := range v.events {
		if key := event.View(raw).Subject(); key != nil {
			v.add(b.Stream, key, b.Place(i))
		}
	}
	if err := v.invalidateTwins(b); err != nil {
		return err
	}
	return v.overlay.spill()
}

// invalidateTwins voids the snapshots that counted a later copy of one of b's
// events, since a twin whose content differs may have written another key.
func (v *View) invalidateTwins(b *batch.Batch) error {
	if len(v.hot.keys) == 0 {
		return nil
	}
	later, err := v.fold.LaterTwins(b)
	for _, at := range later {
		if v.overlay.indexed.Has(at.Dot) {
			c, err := v.changeAt(at)
			if err != nil {
				return err
			}
			v.hot.invalidate(b.Stream, c.Key, at)
		}
	}
	return err
}

func (v *View) add(stream string, key []byte, at vclock.Place) {
	v.overlay.add(stream, key, at)
	v.hot.invalidate(stream, key, at)
}
