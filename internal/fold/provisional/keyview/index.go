package keyview

import (
	"bytes"

	"replicator/internal/event"
	"replicator/internal/fold"
	"replicator/internal/fold/keyed"
	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// indexer implements provisional.Indexer.
type indexer struct{ *View }

func (v indexer) Index(p fold.Progress, b *batch.Batch) error {
	stream, isDecision := keyed.DecidedStream(b.Stream)
	if p.Rules.Streams[stream].Conflicts == nil {
		return nil
	}
	if isDecision {
		c, err := keyed.DecisionChange(b)
		v.add(stream, c.Key, b.Place(0))
		return err
	}
	if err := v.unpack(b); err != nil {
		return err
	}
	for i, raw := range v.events {
		if key := event.View(raw).Subject(); key != nil {
			v.add(stream, key, b.Place(i))
		}
	}
	return nil
}

// add ends the key with a zero byte, which no subject holds.
func (v indexer) add(stream string, key []byte, at vclock.Place) {
	v.key = append(append(v.key[:0], key...), 0)
	v.Put(stream, v.key, at, nil)
	v.hot.invalidate(stream, key, at)
}

// Superseded discards the snapshots that include the events. Indexing the earlier twin
// has not already done so if that twin has another subject.
func (v indexer) Superseded(_ fold.Progress, events []vclock.Place) error {
	if len(v.hot.keys) == 0 {
		return nil
	}
	for _, at := range events {
		c, err := v.changeAt(at)
		if err != nil {
			return err
		}
		v.hot.invalidate(v.unpacked.Stream, c.Key, at)
	}
	return nil
}

// Skipped discards all snapshots, since a write that settled unindexed may precede one.
func (v indexer) Skipped() { v.hot = hotKeys{} }

// changeAt reads a write back from the journal.
func (v *View) changeAt(at vclock.Place) (keyed.Change, error) {
	b := v.unpacked
	if b == nil || b.Origin != at.Origin || b.Stamp != at.Stamp {
		var err error
		b, err = v.journal.Find(at.Dot)
		if err != nil {
			return keyed.Change{}, err
		}
	}
	if b.Kind == batch.Control {
		return keyed.DecisionChange(b)
	}
	if err := v.unpack(b); err != nil {
		return keyed.Change{}, err
	}
	e := event.View(bytes.Clone(v.events[at.Seq-b.First])) // the register keeps it
	return keyed.EventChange(&e, b, int(at.Seq-b.First), b.Clock(), false), nil
}

func (v *View) unpack(b *batch.Batch) (err error) {
	if v.unpacked != b {
		v.unpacked = nil
		v.unpacks++
		v.events, err = v.unpacker.Unpack(b)
		if err == nil {
			v.unpacked = b
		}
	}
	return err
}
