package windowview

import (
	"replicator/internal/fold"
	"replicator/internal/fold/windows"
	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// indexer implements provisional.Indexer, with one record for each rule, key, batch and pane.
type indexer struct {
	*View
	unpacker   batch.Unpacker
	summarizer windows.Summarizer
}

func (v *indexer) Index(p fold.Progress, b *batch.Batch) (err error) {
	var events [][]byte
	var dropped batch.Set
	for name, rule := range p.Rules.Windows {
		if rule.Input.Stream != b.Stream {
			continue
		}
		if events == nil {
			events, err = v.unpacker.Unpack(b)
			if err != nil {
				return err
			}
			dropped, err = v.fold.WillDrop(b.Place(0), b.Count, p.Heads.Clock(), v.Indexed())
			if err != nil {
				return err
			}
		}
		v.summarizer.Summarize(rule, p.Versions.InForce.Semantics, b, events, dropped, func(index string, key, record []byte) {
			v.Put(name+index, key, b.Place(0), record)
		})
	}
	return nil
}

// Superseded summarizes the batches of the given events again.
func (v *indexer) Superseded(p fold.Progress, events []vclock.Place) error {
	v.DropSets()
	for i, at := range events {
		if len(p.Rules.Windows) == 0 || i > 0 && events[i-1].Stamp == at.Stamp && events[i-1].Origin == at.Origin {
			continue
		}
		b, err := v.journal.Find(at.Dot)
		if err == nil {
			err = v.Index(p, b)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (*indexer) Skipped() {}
