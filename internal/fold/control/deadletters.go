package control

import (
	"fmt"

	"github.com/google/uuid"

	"replicator/internal/base/codec"
	"replicator/internal/base/jsonout"
	"replicator/internal/base/reason"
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

// DeadLetters reports what was sent to a stream and not taken into it. The fold
// puts each in sys.rejected, once within the dedup window.
type DeadLetters struct {
	// Rule names what refused the events, and needs format 2. It is empty for a broker's messages.
	Rule   string
	Stream string
	Events [][]byte
	// Causes has one for each event of a rule, and Reasons one for each message.
	Causes  []Cause
	Reasons []string
}

// Cause says why a rule refused an event.
type Cause struct {
	// ID is the id of the report. Letters with the same one are reported once.
	ID  uuid.UUID
	Why *reason.Reason
}

// Encode returns the letters as a control record. That of a rule opens with an empty text, which is no stream's name.
func (l DeadLetters) Encode() []byte {
	var w codec.Writer
	if l.Rule != "" {
		w.Text("")
		w.Text(l.Rule)
	}
	w.Text(l.Stream)
	for i, e := range l.Events {
		w.Bytes(e)
		if l.Rule == "" {
			w.Text(l.Reasons[i])
		} else {
			l.Causes[i].write(&w)
		}
	}
	return w
}

func (c Cause) write(w *codec.Writer) {
	w.Raw(c.ID[:])
	w.Text(string(c.Why.Code))
	w.Len(len(c.Why.Values) / 2)
	for _, text := range c.Why.Values {
		w.Text(text)
	}
}

func readCause(r *codec.Reader) (c Cause) {
	copy(c.ID[:], r.Raw(len(c.ID)))
	c.Why = &reason.Reason{Code: reason.Code(r.Text())}
	for range r.Len() {
		c.Why.Values = append(c.Why.Values, r.Text(), r.Text())
	}
	return c
}

// ReadDeadLetters decodes a control record of DeadLettersTopic.
func ReadDeadLetters(record []byte) (DeadLetters, error) {
	r := codec.NewReader(record)
	l := DeadLetters{Stream: r.Text()}
	if l.Stream == "" {
		l.Rule, l.Stream = r.Text(), r.Text()
	}
	for r.More() {
		l.Events = append(l.Events, r.Bytes())
		if l.Rule == "" {
			l.Reasons = append(l.Reasons, r.Text())
		} else {
			l.Causes = append(l.Causes, readCause(r))
		}
	}
	if err := r.Close(); err != nil {
		return DeadLetters{}, fmt.Errorf("read a record of dead letters: %w", err)
	}
	return l, nil
}

// ApplyDeadLetters reports in sys.rejected each letter that has not been reported within the dedup window.
func ApplyDeadLetters(tx fold.Tx, b *batch.Batch) error {
	l, err := ReadDeadLetters(b.Record())
	if err != nil {
		return err
	}
	return l.report(tx, b.Origin.Region)
}

func (l DeadLetters) report(tx fold.Tx, home string) error {
	forgetExpired(tx)
	for i, raw := range l.Events {
		e := event.View(raw)
		id, data := l.describe(tx.Derived, i, e)
		seen := append(keyspace.DeadLetters.Key(), id[:]...)
		if _, reported := tx.State.Get(seen); reported {
			continue
		}
		tx.State.Put(seen, nil)
		tx.State.Put(append(ageKey(tx.At), id[:]...), seen)
		tx.Derived.Emit(derived.Rejected, derived.Event{
			ID: id, Type: "event.rejected", Subject: string(e.Subject()), Time: tx.At, Home: home, Cause: string(e.ID()),
			Data: data.Text("stream", l.Stream).Raw("event", raw),
		})
	}
	return tx.State.Err()
}

// describe returns the id of the report on the i-th event, and the start of its data.
func (l DeadLetters) describe(out *derived.Streams, i int, e event.Event) (uuid.UUID, jsonout.Object) {
	if l.Rule == "" {
		return derived.ID(derived.Rejected, "source", l.Stream, string(e.ID())), jsonout.Object{}.Text("rule", "source").Text("reason", l.Reasons[i])
	}
	return l.Causes[i].ID, out.Because(jsonout.Object{}.Text("rule", l.Rule), l.Causes[i].Why)
}

func ageKey(at vclock.Stamp) codec.Writer {
	key := keyspace.DeadLetterAges.Key()
	key.Stamp(at)
	return key
}

// forgetExpired runs at a record and not at a checkpoint, so that every region forgets alike.
func forgetExpired(tx fold.Tx) {
	var keys []string
	heard := tx.HeardUntil()
	tx.State.Scan(ageKey(0), ageKey(heard), func(age, seen []byte) bool {
		if heard < tx.Rules.Expiry(codec.NewReader(age[1:]).Stamp()) {
			return false
		}
		keys = append(keys, string(age), string(seen))
		return len(keys) < 2*forgetAtOnce
	})
	for _, key := range keys {
		tx.State.Delete([]byte(key))
	}
}
