package ingest

import (
	"errors"
	"maps"
	"sort"

	"replicator/internal/journal"
	"replicator/internal/journal/batch"
)

// Growth estimates what the rules write for the events of a stream, once they settle.
type Growth struct {
	// Copies is how often they store an event whole, and PerEvent the bytes that they add for each.
	Copies, PerEvent uint64
	// PerKey is what they add only for an event with a key of its own, which the writer cannot tell.
	PerKey uint64
}

// maxForKeys bounds what is owed by PerKey. A short backlog may have a key for each event, but counting
// a long one so would cost a large disk most of its time to sit out an outage.
const maxForKeys = 1 << 30

// due is bytes that the rules will write.
type due struct{ sure, forKeys uint64 }

func (d due) plus(o due) due  { return due{d.sure + o.sure, d.forKeys + o.forKeys} }
func (d due) minus(o due) due { return due{d.sure - o.sure, d.forKeys - o.forKeys} }
func (d due) bytes() uint64   { return d.sure + min(d.forKeys, maxForKeys) }

func (g Growth) of(bytes, events int) due {
	return due{g.Copies*uint64(bytes) + g.PerEvent*uint64(events), g.PerKey * uint64(events)}
}

// Growths holds the growth of each stream that a rule reads. It is never changed.
type Growths struct{ ByStream map[string]Growth }

// maxDebts bounds the list of debts. Beyond it, neighbours are taken together.
const maxDebts = 1024

// debts is what the rules will write for this region's own batches. An offer says how much of the
// region's cost its author has settled, so the debts are listed by cost.
type debts struct {
	// rates is what the list was computed with.
	rates *Growths
	// list ascends. The first entry is never owed: it only says where the list begins.
	list []debt
}

// debt is the total that is due for all batches up to a total cost.
type debt struct {
	cost uint64
	due  due
}

func (d *debts) add(cost uint64, more due) {
	last := d.list[len(d.list)-1]
	if len(d.list) >= maxDebts {
		for i := range maxDebts / 2 {
			d.list[i] = d.list[2*i]
		}
		d.list = d.list[:maxDebts/2]
	}
	d.list = append(d.list, debt{cost, last.due.plus(more)})
}

// paid returns the index of the last entry that a settled cost covers.
func (d *debts) paid(settled uint64) int {
	return max(0, sort.Search(len(d.list), func(i int) bool { return d.list[i].cost > settled })-1)
}

// beyond returns what is still to be written in a region that has settled the given cost.
func (d *debts) beyond(settled uint64) uint64 {
	return d.list[len(d.list)-1].due.minus(d.list[d.paid(settled)].due).bytes()
}

// forget drops what every member has settled.
func (d *debts) forget(settled uint64) { d.list = d.list[d.paid(settled):] }

func (d *debts) growth(stream string) Growth {
	if d.rates == nil {
		return Growth{}
	}
	return d.rates.ByStream[stream]
}

func (w *Writer) debtOf(b *batch.Batch) due {
	if b.Kind != batch.Events || b.Origin != w.opts.Self {
		return due{}
	}
	return w.debts.growth(b.Stream).of(b.UnpackedSize(), len(b.IDs))
}

// owe notes the debts of batches that follow all that it has been given before.
func (w *Writer) owe(batches ...*batch.Batch) {
	for _, b := range batches {
		if b.Origin == w.opts.Self {
			w.ownCost += b.Cost()
		}
		if more := w.debtOf(b); more.bytes() > 0 {
			w.debts.add(w.ownCost, more)
		}
	}
}

// followRules computes the debts at the first commit, and again when the rules change what is written.
// After a crash, the fold may come to the rules in force only some time after the start.
func (w *Writer) followRules() error {
	rates, old := w.opts.Growths(), w.debts.rates
	w.debts.rates = rates
	if rates == old || old != nil && maps.Equal(rates.ByStream, old.ByStream) {
		return nil
	}
	w.share.measured = false
	for {
		settled := w.opts.Settled()
		err := w.loadDebts(settled)
		overtaken := errors.Is(err, journal.ErrTrimmed) && !settled.Clock().Covers(w.opts.Settled().Clock())
		if !overtaken {
			return err
		}
	}
}

// loadDebts reads this region's unsettled batches, if any rule writes for them.
func (w *Writer) loadDebts(settled batch.Heads) error {
	w.ownCost = settled.Of(w.opts.Self).Cost
	w.debts.list = []debt{{cost: w.ownCost}}
	r := w.opts.Journal.NewReader(settled.Clock(), journal.Query{Origin: w.opts.Self})
	for len(w.debts.rates.ByStream) > 0 {
		b, err := r.Next()
		if err != nil {
			return err
		}
		if b == nil {
			break
		}
		w.owe(b)
	}
	w.ownCost = w.opts.Journal.Heads().Of(w.opts.Self).Cost
	return nil
}
