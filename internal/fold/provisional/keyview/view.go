// Package keyview reads keyed streams ahead of the fold: a key's settled state,
// with the unsettled writes that the region holds applied in settled order. It
// changes nothing and emits nothing.
package keyview

import (
	"errors"

	"replicator/conflict"
	"replicator/internal/base/clock"
	"replicator/internal/fold"
	"replicator/internal/fold/keyed"
	"replicator/internal/fold/provisional"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/internal/storage/store"
	"replicator/vclock"
)

var (
	// ErrNotKeyed reports a stream that has no conflict policy in the settled rules.
	ErrNotKeyed = errors.New("the stream is not keyed")
	// ErrComputing reports a stream whose keys are still being computed from history.
	ErrComputing = errors.New("the stream's keys are being computed")
)

// View is safe for concurrent use. Its overlay lists the places of each key's
// unsettled writes; the writes themselves stay in the journal.
type View struct {
	*provisional.Overlay
	journal *journal.Journal
	fold    *fold.Fold

	// The overlay's lock guards these.
	hot      hotKeys
	unpacker batch.Unpacker
	unpacked *batch.Batch
	events   [][]byte
	key      []byte
}

// New returns a view that keeps its overlay in an empty store.
func New(j *journal.Journal, f *fold.Fold, scratch *store.Store, c clock.Clock) *View {
	v := &View{journal: j, fold: f}
	v.Overlay = provisional.New(j, f, scratch, c, indexer{v})
	return v
}

// Key returns a key's register, and whether no unsettled write to it is held.
func (v *View) Key(stream, key string) (r conflict.Register, settled bool, err error) {
	err = v.Locked(func() error {
		var at fold.Progress
		var postponed []keyed.Waiting
		err := v.withFold(stream, func(state fold.View) (err error) {
			at = state.Progress
			postponed, err = keyed.Postponed(state.State, stream, key)
			if err == nil {
				r, err = keyed.Register(state.State, stream, key)
			}
			return err
		})
		if err == nil {
			settled, err = v.applyUnsettled(&r, keyID{stream, key}, at, postponed)
		}
		return err
	})
	return r, settled, err
}

// applyUnsettled applies the writes to a key that the fold has not reached, and reports whether there were none.
func (v *View) applyUnsettled(r *conflict.Register, id keyID, at fold.Progress, postponed []keyed.Waiting) (none bool, err error) {
	after, folded := at.Last(), at.Heads.Clock()
	none = len(postponed) == 0
	var shared vclock.Place
	if s, found := v.hot.latest(id, after); found {
		*r, after, shared = s.register, s.after, s.after
		none = false
		postponed = nil
	}
	for _, w := range postponed {
		c, err := v.changeAt(w.Place)
		if err != nil {
			return false, err
		}
		c.Twin = w.Twin
		c.Apply(r, at.Rules.Streams[id.stream].Conflicts, at.Horizon)
	}
	for {
		writes := v.Entries(id.stream, append([]byte(id.key), 0), after, snapshotEvery)
		for _, w := range writes {
			c, err := v.changeAt(w.Place)
			if err == nil && c.Decision == nil {
				var dropped batch.Set
				dropped, err = v.fold.WillDrop(w.Place, 1, folded, v.Indexed())
				c.Twin = dropped.Has(0)
			}
			if err != nil {
				return false, err
			}
			c.Apply(r, at.Rules.Streams[id.stream].Conflicts, max(at.Horizon, w.Place.Stamp.Add(-at.Rules.Retention)))
			after = w.Place
			none = false
		}
		if len(writes) < snapshotEvery {
			return none, nil
		}
		v.hot.add(id, snapshot{after, *r}, shared)
		shared = after
	}
}

// NextKey returns the first key from the given one on that has been written. It may be deleted.
func (v *View) NextKey(stream, from string) (key string, found bool, err error) {
	err = v.Locked(func() error {
		return v.withFold(stream, func(state fold.View) error {
			key, found = keyed.NextKey(state.State, stream, from)
			if next, waits := keyed.NextPostponedKey(state.State, stream, from); waits && (!found || next < key) {
				key, found = next, true
			}
			if next := v.Table.NextKey(stream, []byte(from)); next != nil && (!found || string(next[:len(next)-1]) < key) {
				key, found = string(next[:len(next)-1]), true
			}
			return nil
		})
	})
	return key, found, err
}

func (v *View) withFold(stream string, read func(fold.View) error) error {
	return v.WithFold(v.fold.View, func(state fold.View) error {
		switch {
		case state.Rules.Streams[stream].Conflicts == nil:
			return ErrNotKeyed
		case state.IsComputing(keyed.RuleName(stream)):
			return ErrComputing
		}
		return read(state)
	})
}
