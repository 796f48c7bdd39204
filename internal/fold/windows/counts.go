package windows

import (
	"slices"
	"strconv"

	"replicator/vclock"
	"replicator/windowing"
)

// The distinct values of a provisional result are those of its largest settled window, and those of its
// pieces and other sessions that this lacks. A few are gathered in memory. Many are gathered in the overlay's store,
// where they stay while settling stands still, so that the next read adds only the batches that have come since.
const (
	fewValues = 1 << 14
	maxCounts = 64
)

// Counts remembers the large counts of recent reads. The zero value is ready.
type Counts struct {
	// now and folded say where the fold stood. No count holds once it has moved.
	now      vclock.Stamp
	folded   vclock.Clock
	byResult map[resultName]*count
}

type resultName struct {
	rule, key string
	start     windowing.Time
}

// count is how many distinct values a result had.
type count struct {
	// aggregates holds the numbers.
	aggregates []windowing.Aggregate
	// The values are in few, or else in set.
	few map[string]struct{}
	set uint64
	// indexed covers the batches that were counted, and pieces and sessions are how many of each the result had.
	indexed          vclock.Clock
	pieces, sessions int
}

// countDistinct sets the distinct aggregates of a result that has pieces.
func (r *reading) countDistinct(result *result, w *window) {
	c, name := r.unsettled.Counts, resultName{r.name, string(r.key), result.Start}
	folded := r.unsettled.Folded.Clock()
	if c.now != r.now || !slices.Equal(c.folded, folded) || len(c.byResult) >= maxCounts || c.byResult == nil {
		*c = Counts{r.now, folded, map[resultName]*count{}}
	}
	n := c.byResult[name]
	holds := n != nil && r.unsettled.Table.HasSet(n.set) && n.sessions == result.sessions
	if holds {
		holds = r.countPieces(result, n)
	}
	if !holds {
		n = r.countSettled(result)
		r.countPieces(result, n)
	}
	if n.few == nil {
		c.byResult[name] = n
	}
	for i, a := range n.aggregates {
		if a.Func == windowing.Distinct {
			w.aggregates[i] = a
		}
	}
}

// countSettled begins a count with the result's settled windows.
func (r *reading) countSettled(result *result) *count {
	n := &count{aggregates: newTally(r.rule, result.Span).aggregates, sessions: result.sessions}
	if values := result.extra.values + result.settledValues - valuesIn(result.largest); values <= fewValues {
		n.few = map[string]struct{}{}
	} else {
		n.set = r.unsettled.Table.NewSet(values)
	}
	if result.largest != nil {
		n.aggregates = slices.Clone(result.largest.aggregates)
	}
	if result.sessions < 2 {
		return n
	}
	r.table.scanKey(r.key, result.Start, func(_ windowing.Time, w *window) bool {
		if w.frozen == nil && !r.lacks(w.Span) && w.Overlaps(result.Span) && w.set != result.largest.set {
			r.table.scanDistinct(r.table.setPrefix(r.key, w.set), func(value string) bool {
				r.countValue(result, n, value)
				return true
			})
		}
		return w.End.Before(result.End)
	})
	return n
}

// countPieces adds the pieces that a count lacks. It returns false if the result now has
// other pieces of the batches that were counted, as when a new batch has merged two sessions.
func (r *reading) countPieces(result *result, n *count) (holds bool) {
	all, counted, in, takes := 0, 0, r.piecesIn(result.Span), r.filterFor(result.Span)
	for p := in.next(); p != nil; p = in.next() {
		if !takes(p) {
			continue
		}
		all++
		if n.indexed.Has(p.at.Dot) {
			counted++
			continue
		}
		for _, value := range r.valuesOf(p) {
			r.countValue(result, n, value)
		}
	}
	holds = counted == n.pieces
	n.indexed, n.pieces = r.unsettled.Indexed, all
	return holds
}

func (r *reading) countValue(result *result, n *count, value string) {
	var isNew bool
	if n.few == nil {
		isNew = r.unsettled.Table.AddToSet(n.set, value)
	} else if _, known := n.few[value]; !known {
		n.few[value], isNew = struct{}{}, true
	}
	if isNew && (result.largest == nil || !r.table.hasDistinct(r.key, result.largest, value)) {
		n.aggregates[value[0]].CountDistinct()
	}
}

// valuesIn returns how many distinct values a window has, or 0 for nil.
func valuesIn(w *window) (values int) {
	for i := 0; w != nil && i < len(w.aggregates); i++ {
		if a := &w.aggregates[i]; a.Func == windowing.Distinct {
			text, _ := a.Result()
			n, _ := strconv.Atoi(text) // a count is always a number
			values += n
		}
	}
	return values
}
