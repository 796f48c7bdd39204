// Package keyview reads keyed streams ahead of the fold: a key's settled state,
// with the unsettled writes that the region holds applied in settled order. It
// changes nothing and emits nothing, and its overlay can be thrown away.
package keyview

import (
	"errors"
	"sync"
	"time"

	"replicator/conflict"
	"replicator/event"
	"replicator/internal/batch"
	"replicator/internal/clock"
	"replicator/internal/fold"
	"replicator/internal/journal"
	"replicator/internal/keyed"
	"replicator/internal/store"
	"replicator/vclock"
)

var (
	// ErrNotKeyed reports a stream that has no conflict policy in the settled rules.
	ErrNotKeyed = errors.New("the stream is not keyed")
	// ErrComputing reports a stream whose keys are still being computed from history.
	ErrComputing = errors.New("the stream's keys are being computed")
)

// View is safe for concurrent use.
type View struct {
	journal *journal.Journal
	fold    *fold.Fold
	clock   clock.Clock

	mu      sync.Mutex
	overlay overlay
	hot     hotKeys
	// readUntil is how long the last read keeps the overlay up to date.
	readUntil time.Duration

	unpacker batch.Unpacker
	unpacked *batch.Batch
	events   [][]byte
}

// New returns a view that keeps its overlay in an empty store.
func New(j *journal.Journal, f *fold.Fold, scratch *store.Store, c clock.Clock) *View {
	return &View{journal: j, fold: f, clock: c, overlay: overlay{store: scratch}}
}

// Key returns a key's register, and whether no unsettled write to it is held.
func (v *View) Key(stream, key string) (r conflict.Register, settled bool, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	var at fold.Progress
	err = v.withFold(stream, func(state fold.View) (err error) {
		at = state.Progress
		r, err = keyed.Register(state.State, stream, key)
		return err
	})
	if err != nil {
		return r, false, err
	}

	id, after, settled, folded := keyID{stream, key}, at.Last(), true, at.Heads.Clock()
	if s, found := v.hot.latest(id, after); found {
		if r, err = conflict.Decode(s.register); err != nil {
			return r, false, err
		}
		after, settled = s.after, false
	}
	for {
		places := v.overlay.writes(id, after, snapshotEvery)
		for _, place := range places {
			c, err := v.changeAt(place)
			if err == nil && c.Decision == nil {
				c.Twin, err = v.fold.WillDropWithin(place, folded, v.overlay.indexed)
			}
			if err != nil {
				return r, false, err
			}
			c.Apply(&r, at.Rules.Streams[stream].Conflicts, max(at.Horizon, place.Stamp.Add(-at.Rules.Retention)))
			after, settled = place, false
		}
		if len(places) < snapshotEvery {
			return r, settled, v.overlay.store.Err()
		}
		v.hot.add(id, snapshot{after, r.AppendBinary(nil)})
	}
}

// NextKey returns the first key from the given one on that has been written. It may be deleted.
func (v *View) NextKey(stream, from string) (key string, found bool, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	err = v.withFold(stream, func(state fold.View) error {
		key, found = keyed.NextKey(state.State, stream, from)
		return nil
	})
	if unsettled, ok := v.overlay.nextKey(stream, from); ok && (!found || unsettled < key) {
		key, found = unsettled, true
	}
	return key, found, errors.Join(err, v.overlay.store.Err())
}

// withFold calls read at a moment when the overlay has every write that the
// journal held at the call and that the fold has not passed.
func (v *View) withFold(stream string, read func(fold.View) error) error {
	v.readUntil = v.clock.Elapsed() + keepWarm
	for stale := true; stale; {
		for held, more := v.journal.Heads().Clock(), true; more; {
			var err error
			if more, err = v.indexNext(held); err != nil {
				return err
			}
		}
		err := v.fold.View(func(state fold.View) error {
			switch stale = state.Rules.Version != v.overlay.version; {
			case stale:
				return nil
			case state.Rules.Streams[stream].Conflicts == nil:
				return ErrNotKeyed
			case state.IsComputing(keyed.RuleName(stream)):
				return ErrComputing
			}
			return read(state)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// changeAt reads a write back from the journal.
func (v *View) changeAt(at vclock.Place) (keyed.Change, error) {
	b := v.unpacked
	if b == nil || b.Origin != at.Origin || b.Stamp != at.Stamp {
		var err error
		if b, err = v.journal.Find(at.Dot); err != nil {
			return keyed.Change{}, err
		}
	}
	if b.Kind == batch.Control {
		return keyed.DecisionChange(b)
	}
	if err := v.unpack(b); err != nil {
		return keyed.Change{}, err
	}
	e := event.View(append([]byte(nil), v.events[at.Seq-b.First]...)) // the register keeps it
	return keyed.EventChange(&e, at, b.Clock(), false), nil
}

func (v *View) unpack(b *batch.Batch) (err error) {
	if v.unpacked != b {
		v.unpacked = nil
		if v.events, err = v.unpacker.Unpack(b); err == nil {
			v.unpacked = b
		}
	}
	return err
}
