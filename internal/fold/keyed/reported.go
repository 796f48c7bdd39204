package keyed

import (
	"replicator/conflict"
	"replicator/internal/fold/derived"
	"replicator/internal/storage/keyspace"
	"replicator/vclock"
)

// A stream that stops being keyed and is later keyed again judges its history again,
// perhaps by another policy. So the store remembers each report, under the write that
// it is about, and the second pass emits only the reports that the first did not.

func (t *Task) reportKey(stamp vclock.Stamp) []byte {
	key := keyspace.Reported.Named(t.stream)
	key.Stamp(stamp)
	return key
}

// recordReport remembers a report about a write, and returns false if an earlier pass has made it.
func (t *Task) recordReport(w conflict.Write, what string, details ...string) bool {
	id := derived.ID(append([]string{what, w.Place.Origin.String(), w.ID.String()}, details...)...)
	key := append(t.reportKey(w.Place.Stamp), id[:]...)
	if w.Place.Stamp <= t.reported {
		if _, made := t.store.Get(key); made {
			return false
		}
	}
	t.store.Put(key, nil)
	return true
}

// forgetReports deletes the remembered reports that no later pass can need. Those of
// earlier passes stay, since a write that was judged again can lose at any later time.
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
