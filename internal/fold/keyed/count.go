package keyed

import (
	"replicator/internal/base/codec"
	"replicator/internal/storage/keyspace"
	"replicator/internal/storage/store"
)

// CountOpen counts the oldest open conflicts, up to a limit in all, by stream.
func CountOpen(state *store.Store, limit int) map[string]int {
	counts, all := map[string]int{}, keyspace.OpenConflicts.Key()
	state.Scan(all, store.PrefixEnd(all), func(_, register []byte) bool {
		r := codec.NewReader(register)
		r.Raw(1)
		counts[r.Text()]++
		limit--
		return limit > 0
	})
	return counts
}
