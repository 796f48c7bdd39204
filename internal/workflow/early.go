package workflow

import (
	"bytes"
	"cmp"
	"time"

	"github.com/google/uuid"

	"replicator/internal/base/codec"
	"replicator/internal/event"
	"replicator/internal/storage/store"
	"replicator/internal/workflow/sagaevent"
	"replicator/vclock"
)

// A worker may answer in a region that has not yet heard of the command, and then
// no causal order puts the decision first. Such an answer waits in the store.

const (
	// earlyBy is how far an answer's stamp may lie before its decision's, as clocks
	// differ. An older one was meant for an expired instance with the same id.
	earlyBy = time.Minute
	// earlyAnswers bounds those that are applied for one command.
	earlyAnswers = 32
)

func earlyPrefix(command uuid.UUID) []byte { return append([]byte{earlyKeys}, command[:]...) }

func (t *table) keepEarly(command uuid.UUID, stream string, e *event.Event, at vclock.Place) {
	key, value := codec.Writer(earlyPrefix(command)), codec.Writer{}
	key.Place(at)
	value.Place(at)
	value.Text(stream)
	t.store.Put(key, append(value, e.Raw...))
	t.enqueue(earlyAgeKeys, at.Stamp, sagaevent.Ref{ID: string(key)})
	t.anyEarly = true
}

// applyEarly applies the answers that came before the decision to send a command, unless they are older than a stamp.
func (d *Driver) applyEarly(command uuid.UUID, since vclock.Stamp) {
	var keys, values [][]byte
	prefix := earlyPrefix(command)
	d.store.Scan(prefix, store.PrefixEnd(prefix), func(key, value []byte) bool {
		keys, values = append(keys, bytes.Clone(key)), append(values, bytes.Clone(value))
		return len(keys) < earlyAnswers
	})
	for i, value := range values {
		d.store.Delete(keys[i])
		r := codec.NewReader(value)
		at, stream, e := r.Place(), r.Text(), event.View(r.Rest())
		d.err = cmp.Or(d.err, r.Close())
		if d.err == nil && at.Stamp >= since {
			d.answer(stream, &e, at)
		}
	}
}

// expireEarly forgets the answers from before a stamp whose command never came.
func (t *table) expireEarly(before vclock.Stamp) {
	for _, ref := range t.dequeue(earlyAgeKeys, before, expireAtOnce) {
		t.store.Delete([]byte(ref.ID))
	}
	t.lookForEarly()
}

func (t *table) lookForEarly() {
	t.anyEarly = false
	t.store.Scan([]byte{earlyKeys}, []byte{earlyKeys + 1}, func(_, _ []byte) bool {
		t.anyEarly = true
		return false
	})
}
