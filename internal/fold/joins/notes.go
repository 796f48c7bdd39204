package joins

import (
	"replicator/internal/base/codec"
	"replicator/vclock"
)

// Notes say what has been emitted about an event, for a later version of the rule
// that reads it again. They are kept for as long as the event is retained.

const (
	// noteReported stands for a join.unmatched that no match has replaced.
	noteReported = 'u'
	// noteMatched holds the oldest stamp among the partners that an event found on arrival.
	noteMatched = 'm'
)

func (t *table) noteKey(e *entry, kind byte) []byte {
	return append(append(stamped(t.notes, e.at.Stamp), e.name[:]...), kind)
}

func (t *table) setReported(e *entry, reported bool) {
	e.reported = reported
	if reported {
		t.store.Put(t.noteKey(e, noteReported), nil)
	} else {
		t.store.Delete(t.noteKey(e, noteReported))
	}
}

func (t *table) setMatched(e *entry, oldestPartner vclock.Stamp) {
	t.store.Put(t.noteKey(e, noteMatched), stamped(nil, oldestPartner))
}

// recall applies the notes on an event. It returns the stamp of a partner that is
// too old to be read again: with one, the event must not be called unmatched.
func (t *Task) recall(e *entry) (partner vclock.Stamp, found bool) {
	if e.at.Stamp > t.start.Now {
		return 0, false
	}
	_, e.reported = t.Store.Get(t.table.noteKey(e, noteReported))
	data, found := t.Store.Get(t.table.noteKey(e, noteMatched))
	partner = codec.NewReader(data).Stamp()
	return partner, found && partner < t.start.From
}
