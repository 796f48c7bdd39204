package fold

import (
	"replicator/internal/journal/batch"
	"replicator/internal/storage/keyspace"
)

// Several regions may hold one stranded batch, and publish it at times that are further
// apart than the dedup window. So the fold records each run of stranded events for good, and
// takes it only the first time.

func salvagedKey(s *batch.Stranded) []byte {
	key := keyspace.Salvaged.Key()
	key.Raw(s.Source[:16])
	key.Uint(s.Copies[0].Seq)
	return key
}

// Salvaged reports whether a run of stranded events, or its report, has settled.
func (f *Fold) Salvaged(s *batch.Stranded) (settled bool, err error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	_, settled = f.opts.Store.Get(salvagedKey(s))
	return settled, f.opts.Store.Err()
}

// takeStranded records a run of stranded events, and reports whether it is new.
func (f *Fold) takeStranded(s *batch.Stranded) bool {
	_, found := f.opts.Store.Get(salvagedKey(s))
	if !found {
		f.opts.Store.Put(salvagedKey(s), nil)
	}
	return !found
}

// TakeStranded records a run of stranded events that is only reported, and says whether it is new.
func (tx Tx) TakeStranded(run *batch.Stranded) bool { return tx.fold.takeStranded(run) }

// dropAll stores the verdict that no event of b counts, and returns them.
func (f *Fold) dropAll(b *batch.Batch) batch.Set {
	v := verdict{first: b.First}
	for i := range b.Count {
		v.dropped.Add(i, b.Count)
	}
	f.opts.Store.Put(verdictKey(b.Stamp, b.Origin), v.encode())
	return v.dropped
}
