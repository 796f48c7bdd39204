package keyed

import (
	"replicator/conflict"
	"replicator/internal/fold/derived"
	"replicator/internal/storage/keyspace"
	"replicator/vclock"
)

// A stream that is keyed again judges its history again, perhaps by another
// policy. So each report leaves a mark under the write that it is about: what an
// earlier life of the rule said is not repeated, and what it did not say is said.

func (t *Task) reportKey(stamp vclock.Stamp) []byte {
	key := keyspace.Reported.Named(t.stream)
	key.Stamp(stamp)
	return key
}

// isNews reports whether something has yet to be said of a write, and marks it as said.
func (t *Task) isNews(w conflict.Write, what string, details ...string) bool {
	id := derived.ID(append([]string{what, w.Place.Origin.String(), w.ID.String()}, details...)...)
	mark := append(t.reportKey(w.Place.Stamp), id[:]...)
	if w.Place.Stamp <= t.reported {
		if _, said := t.store.Get(mark); said {
			return false
		}
	}
	t.store.Put(mark, nil)
	return true
}

// forgetReports deletes the marks that no later life can need. Those of earlier
// lives stay, since a write that was judged again can lose at any later time.
func (t *Task) forgetReports(horizon vclock.Stamp) {
	from, to := t.reportKey(t.reported+1), t.reportKey(max(horizon, t.reported+1))
	found := false
	t.store.Scan(from, to, func(_, _ []byte) bool {
		found = true
		return false
	})
	if found {
		t.store.DeleteRange(from, to)
	}
}
