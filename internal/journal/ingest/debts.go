package ingest

import (
	"sort"

	"replicator/internal/journal"
	"replicator/internal/journal/batch"
)

// Growth estimates what the rules write for the events of a stream, once they settle.
type Growth struct {
	// Copies is how often they store an event whole, and PerEvent the bytes that they add for each.
	Copies, PerEvent uint64
}

func (g Growth) of(b *batch.Batch) uint64 {
	return g.Copies*uint64(b.UnpackedSize()) + g.PerEvent*uint64(len(b.IDs))
}

// maxDebts bounds the list of debts. Beyond it, neighbours are taken together.
const maxDebts = 1024

// debts is what the rules will write for this region's own batches. An offer says how much of the
// region's cost its author has settled, so the debts are listed by cost.
type debts struct {
	// list ascends. The first entry is never owed: it only says where the list begins.
	list []debt
}

// debt is the total that is due for all batches up to a total cost.
type debt struct{ cost, due uint64 }

func (d *debts) add(cost, due uint64) {
	last := d.list[len(d.list)-1]
	if len(d.list) >= maxDebts {
		for i := range maxDebts / 2 {
			d.list[i] = d.list[2*i]
		}
		d.list = d.list[:maxDebts/2]
	}
	d.list = append(d.list, debt{cost, last.due + due})
}

// paid returns the index of the last entry that a settled cost covers.
func (d *debts) paid(settled uint64) int {
	return max(0, sort.Search(len(d.list), func(i int) bool { return d.list[i].cost > settled })-1)
}

// beyond returns what is still to be written in a region that has settled the given cost.
func (d *debts) beyond(settled uint64) uint64 {
	return d.list[len(d.list)-1].due - d.list[d.paid(settled)].due
}

// forget drops what every member has settled.
func (d *debts) forget(settled uint64) { d.list = d.list[d.paid(settled):] }

func (w *Writer) debtOf(b *batch.Batch) uint64 {
	if w.opts.Growth == nil || b.Kind != batch.Events || b.Origin != w.opts.Self {
		return 0
	}
	return w.opts.Growth(b.Stream).of(b)
}

// owe notes the debts of batches that follow the given cost of this region, and returns the cost after them.
func (w *Writer) owe(cost uint64, batches ...*batch.Batch) uint64 {
	for _, b := range batches {
		if b.Origin == w.opts.Self {
			cost += b.Cost()
		}
		if due := w.debtOf(b); due > 0 {
			w.debts.add(cost, due)
		}
	}
	return cost
}

// loadDebts reads this region's unsettled batches, if any rule writes for them.
func (w *Writer) loadDebts() error {
	settled := w.opts.Settled()
	cost := settled.Of(w.opts.Self).Cost
	w.debts.list, w.ownCost = []debt{{cost: cost}}, w.opts.Journal.Heads().Of(w.opts.Self).Cost
	if w.opts.Growth == nil || w.opts.Growth(AnyStream) == (Growth{}) {
		return nil
	}
	r := w.opts.Journal.NewReader(settled.Clock(), journal.Query{Origin: w.opts.Self})
	for {
		b, err := r.Next()
		if err != nil || b == nil {
			return err
		}
		cost = w.owe(cost, b)
	}
}
