package journal

import (
	"cmp"
	"slices"

	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// keptEnds is the least number of each origin's latest batches whose hashes stay in memory.
const keptEnds = 4096

type end struct{ seq, shortHash uint64 }

// ends keeps the hashes of recent batches, so that what a lagging peer says it holds
// can be checked without reading the disk.
type ends map[vclock.Origin][]end

func (e ends) add(b *batch.Batch) {
	list := e[b.Origin]
	if len(list) == 2*keptEnds {
		list = slices.Delete(list, 0, keptEnds)
	}
	e[b.Origin] = append(list, end{b.Last().Seq, b.Hash.Short()})
}

// Confirms reports whether a batch that ends at dep, with its hash, is known without
// reading. After a false, Find must decide.
func (j *Journal) Confirms(dep batch.Dep) bool {
	j.mu.RLock()
	defer j.mu.RUnlock()
	list := j.ends[dep.Origin]
	i, found := slices.BinarySearchFunc(list, dep.Seq, func(e end, seq uint64) int { return cmp.Compare(e.seq, seq) })
	return found && list[i].shortHash == dep.ShortHash && !j.Cuts().Void(dep.Dot)
}
