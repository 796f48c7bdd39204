package sim

import (
	"slices"

	"replicator/internal/journal/batch"
	"replicator/internal/mesh/views"
	"replicator/vclock"
)

// furthest is how far any region has come. Once a majority has gone on alone, not every member
// holds all of that, and force is safe only in one that does.
type furthest struct {
	view views.View
	// settled covers all that a fold has passed, but for ticks that anchor nothing, and hashes has those of its last batches.
	settled vclock.Clock
	hashes  map[vclock.Origin]batch.Hash
	// forked is set once a disk has been put back, so that one number may mean two batches.
	forked bool
}

// noteViews is called after each turn of a node's writer or fold.
func (n *node) noteViews() {
	if n.region == nil || !n.w.plan.views {
		return
	}
	defer n.suspendFaults()()
	w, f := n.w, &n.w.furthest
	held, err := n.region.Fold.Views()
	w.fail(err)
	n.held, n.voting = n.region.Journal.Heads().Clock(), held.Voting()
	if n.forked {
		return
	}
	if latest := held.Latest(); latest.Number > f.view.Number {
		w.note("view %d is chosen, without [%s]", latest.Number, latest.Away)
		w.counts.Views += int(latest.Number - f.view.Number)
		f.view = latest
	}
	for _, h := range n.region.Fold.Progress().Heads {
		if w.plan.membership && h.Work > f.settled.Get(h.Origin) {
			n.noteSettled(vclock.Dot{Origin: h.Origin, Seq: h.Work})
		}
	}
	n.onOtherBranch = f.forked && slices.ContainsFunc(f.settled, func(last vclock.Dot) bool {
		own, settled := n.hashAt(last), f.hashes[last.Origin]
		return own != settled && own != batch.Hash{} && settled != batch.Hash{}
	})
}

// noteSettled also notes the batch's anchor: a late batch gets another place if that is lost, even if it is a tick.
func (n *node) noteSettled(last vclock.Dot) {
	dots, f := []vclock.Dot{last}, &n.w.furthest
	if b, _ := n.region.Journal.Find(last); b != nil {
		anchor, err := n.region.Fold.AnchorOf(b.Place(0))
		n.w.fail(err)
		dots = append(dots, anchor.Dot)
	}
	for _, d := range dots {
		if d.Seq > f.settled.Get(d.Origin) {
			f.settled, f.hashes[d.Origin] = f.settled.With(d), n.hashAt(d)
		}
	}
}

// hashAt returns zero for a batch that the journal lacks, or has trimmed.
func (n *node) hashAt(last vclock.Dot) batch.Hash {
	if b, _ := n.region.Journal.Find(last); b != nil {
		return b.Hash
	}
	return batch.Hash{}
}

func (n *node) holdsAllSettled() bool {
	f := n.w.furthest
	return f.view.Number == 0 || !n.onOtherBranch && n.held.Covers(f.settled)
}
