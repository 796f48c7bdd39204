package control

import (
	"fmt"

	"replicator/internal/base/codec"
	"replicator/internal/base/jsonout"
	"replicator/internal/event"
	"replicator/internal/fold"
	"replicator/internal/fold/derived"
	"replicator/internal/journal/batch"
	"replicator/internal/storage/keyspace"
	"replicator/vclock"
)

// DeadLettersTopic is the topic of the control records that hold DeadLetters.
const DeadLettersTopic = "$letters"

// forgetAtOnce bounds the reported ids that one record forgets. It is more than a record can add.
const forgetAtOnce = 1 << 14

// DeadLetters reports messages of a broker that could not be taken into a stream. The fold
// puts each in sys.rejected, once within the dedup window.
type DeadLetters struct {
	Stream string
	// Events stand for the messages, and Reasons has one for each.
	Events  [][]byte
	Reasons []string
}

// Encode returns the letters as a control record.
func (l DeadLetters) Encode() []byte {
	var w codec.Writer
	w.Text(l.Stream)
	for i, e := range l.Events {
		w.Bytes(e)
		w.Text(l.Reasons[i])
	}
	return w
}

// ReadDeadLetters decodes a control record of DeadLettersTopic.
func ReadDeadLetters(record []byte) (DeadLetters, error) {
	r := codec.NewReader(record)
	l := DeadLetters{Stream: r.Text()}
	for r.More() {
		l.Events, l.Reasons = append(l.Events, r.Bytes()), append(l.Reasons, r.Text())
	}
	if err := r.Close(); err != nil {
		return DeadLetters{}, fmt.Errorf("read a record of dead letters: %w", err)
	}
	return l, nil
}

// ApplyDeadLetters reports in sys.rejected each message that has not been reported within the dedup window.
func ApplyDeadLetters(tx fold.Tx, b *batch.Batch) error {
	l, err := ReadDeadLetters(b.Record())
	if err != nil {
		return err
	}
	forgetExpired(tx)
	for i, raw := range l.Events {
		e := event.View(raw)
		id := derived.ID(derived.Rejected, "source", l.Stream, string(e.ID()))
		seen := append(keyspace.DeadLetters.Key(), id[:]...)
		if _, reported := tx.State.Get(seen); reported {
			continue
		}
		tx.State.Put(seen, nil)
		tx.State.Put(append(ageKey(b.Stamp), id[:]...), seen)
		tx.Derived.Emit(derived.Rejected, derived.Event{
			ID: id, Type: "event.rejected", Subject: string(e.Subject()), Time: b.Stamp, Home: b.Origin.Region, Cause: string(e.ID()),
			Data: jsonout.Object{}.Text("rule", "source").Text("reason", l.Reasons[i]).Text("stream", l.Stream).Raw("event", raw),
		})
	}
	return tx.State.Err()
}

func ageKey(at vclock.Stamp) codec.Writer {
	key := keyspace.DeadLetterAges.Key()
	key.Stamp(at)
	return key
}

// forgetExpired runs at a record and not at a checkpoint, so that every region forgets alike.
func forgetExpired(tx fold.Tx) {
	var keys []string
	tx.State.Scan(ageKey(0), ageKey(tx.LogTime()), func(age, seen []byte) bool {
		if tx.LogTime() < tx.Rules.Expiry(codec.NewReader(age[1:]).Stamp()) {
			return false
		}
		keys = append(keys, string(age), string(seen))
		return len(keys) < 2*forgetAtOnce
	})
	for _, key := range keys {
		tx.State.Delete([]byte(key))
	}
}
