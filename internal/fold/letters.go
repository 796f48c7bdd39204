package fold

import (
	"fmt"

	"replicator/internal/base/codec"
	"replicator/internal/base/jsonout"
	"replicator/internal/event"
	"replicator/internal/fold/derived"
	"replicator/internal/journal/batch"
	"replicator/internal/storage/keyspace"
	"replicator/vclock"
)

// DeadLettersTopic is the topic of the control records that hold Letters.
const DeadLettersTopic = "$letters"

// forgetLetters bounds the marks that one record forgets. It is more than a record can add.
const forgetLetters = 1 << 14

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

// ReadDeadLetters decodes a control record of LettersTopic.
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

func (f *Fold) takeLetters(p *Progress, b *batch.Batch) error {
	l, err := ReadDeadLetters(b.Record())
	if err != nil {
		return err
	}
	f.forgetLetters(p)
	for i, raw := range l.Events {
		e := event.View(raw)
		id := derived.ID(derived.Rejected, "source", l.Stream, string(e.ID()))
		mark := append(keyspace.DeadLetters.Key(), id[:]...)
		if _, reported := f.opts.Store.Get(mark); reported {
			continue
		}
		f.opts.Store.Put(mark, nil)
		f.opts.Store.Put(append(letterAge(b.Stamp), id[:]...), mark)
		f.derived.Emit(derived.Rejected, derived.Event{
			ID: id, Type: "event.rejected", Subject: string(e.Subject()), Time: b.Stamp, Home: b.Origin.Region, Cause: string(e.ID()),
			Data: jsonout.Object{}.Text("rule", "source").Text("reason", l.Reasons[i]).Text("stream", l.Stream).Raw("event", raw),
		})
	}
	return f.opts.Store.Err()
}

func letterAge(at vclock.Stamp) codec.Writer {
	key := keyspace.DeadLetterAges.Key()
	key.Stamp(at)
	return key
}

// forgetLetters runs at a record and not at a checkpoint, so that every region forgets alike.
func (f *Fold) forgetLetters(p *Progress) {
	var keys []string
	f.opts.Store.Scan(letterAge(0), letterAge(p.now), func(age, mark []byte) bool {
		if p.now < p.Rules.expiry(codec.NewReader(age[1:]).Stamp()) {
			return false
		}
		keys = append(keys, string(age), string(mark))
		return len(keys) < 2*forgetLetters
	})
	for _, key := range keys {
		f.opts.Store.Delete([]byte(key))
	}
}
