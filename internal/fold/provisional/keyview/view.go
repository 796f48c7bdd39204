// Package keyview reads keyed streams ahead of the fold: a key's settled state,
// with the unsettled writes that the region holds applied in settled order. It
// changes nothing and emits nothing.
package keyview

import (
	"errors"

	"replicator/internal/base/clock"
	"replicator/internal/fold"
	"replicator/internal/fold/keyed"
	"replicator/internal/fold/provisional"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/internal/storage/store"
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
	// unpacks counts the batches that have been unpacked.
	unpacks int
}

// New returns a view that keeps its overlay in an empty store.
func New(j *journal.Journal, f *fold.Fold, scratch *store.Store, c clock.Clock) *View {
	v := &View{journal: j, fold: f}
	v.Overlay = provisional.New(j, f, scratch, c, indexer{v})
	return v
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
