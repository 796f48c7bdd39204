package fold

import (
	"replicator/internal/base/tally"
	"replicator/internal/journal/batch"
)

// CountInto has the fold's work counted from now on. The fold must not be running yet.
func (f *Fold) CountInto(t *tally.Tally) {
	f.tally = t
	f.derived.CountInto(t)
}

func (f *Fold) count(b *batch.Batch, twins int) {
	if f.tally.IsNew(b.Origin.Region, uint64(b.Stamp)) {
		f.tally.Add(tally.Settled, b.Stream, uint64(b.Count-twins))
		f.tally.Add(tally.Twins, b.Stream, uint64(twins))
	}
}
