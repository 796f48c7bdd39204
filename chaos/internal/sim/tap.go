package sim

import (
	"fmt"
	"slices"

	"replicator/chaos/internal/checker"
	"replicator/internal/event"
	"replicator/internal/fold/keyed"
	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// tap tells the checker what the region held as it accepted each new write to a key.
func (n *node) tap() {
	if n.region == nil {
		return
	}
	defer n.suspendFaults()()
	self := n.region.Self
	head := n.region.Journal.Heads().Of(self).Seq
	if n.tapped.Origin != self {
		n.tapped = vclock.Dot{Origin: self, Seq: n.region.Journal.Trimmed().Of(self).Seq}
	}
	for n.tapped.Seq = min(n.tapped.Seq, head); n.tapped.Seq < head; {
		n.tapped.Seq++
		b, err := n.region.Journal.Find(n.tapped)
		if err == nil && b != nil {
			n.tapped = b.Last()
			err = n.w.showWrites(b)
		}
		if err != nil {
			n.w.fail(fmt.Errorf("read what %s has stored: %w", n.name, err))
		}
	}
}

func (w *world) showWrites(b *batch.Batch) error {
	if _, decides := keyed.DecidedStream(b.Stream); decides {
		c, err := keyed.DecisionChange(b)
		if err != nil {
			return err
		}
		w.check.Stored(checker.Stored{
			ID: string(event.View(c.Write.Event).ID()), Place: b.Place(0),
			Decision: &checker.Decision{Name: c.Write.ID.String(), Seen: c.Decision.Seen},
		})
		return nil
	}
	if !slices.ContainsFunc(w.judged.Keyed, func(k checker.Keyed) bool { return k.Stream == b.Stream }) {
		return nil
	}
	events, err := new(batch.Unpacker).Unpack(b)
	for i, raw := range events {
		w.check.Stored(checker.Stored{ID: string(event.View(raw).ID()), Place: b.Place(i), Knew: b.Clock()})
	}
	return err
}
