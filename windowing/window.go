package windowing

// window is the state of one key in one span of a Table.
type window struct {
	Span
	key        string
	events     uint64
	aggregates []Aggregate
	distinct   []distinctValue
	seen       map[distinctValue]bool

	// closed is set while the result that was last returned, as revision, still stands.
	closed   bool
	revision uint64
	// replaces holds the results that its next one will replace.
	replaces []Result

	// due is the watermark at which it closes or, if it is closed, is forgotten.
	due Time
	// timer is its index in the table's timers, or noTimer.
	timer int
}

// distinctValue is a value that a Distinct has counted. A window lists them as well as
// keeping them in a set, so that merging does not go by map order.
type distinctValue struct {
	aggregate int
	text      string
}

func newWindow(key string, span Span, funcs []Func) *window {
	w := &window{Span: span, key: key, aggregates: make([]Aggregate, len(funcs)), timer: noTimer}
	for i, f := range funcs {
		w.aggregates[i].Func = f
	}
	return w
}

func (w *window) add(values []Value, at Time) {
	w.events++
	for i, v := range values {
		w.aggregates[i].Add(v, at)
		if text, present := v.Text(); present && w.aggregates[i].Func == Distinct {
			w.addDistinct(distinctValue{i, text})
		}
	}
}

func (w *window) addDistinct(v distinctValue) {
	if !w.seen[v] {
		w.remember(v)
		w.aggregates[v.aggregate].CountDistinct()
	}
}

func (w *window) remember(v distinctValue) {
	if w.seen == nil {
		w.seen = map[distinctValue]bool{}
	}
	w.seen[v] = true
	w.distinct = append(w.distinct, v)
}

// merge takes in a later session, which is not used again. Neither may be closed.
func (w *window) merge(later *window) {
	w.Span = w.Union(later.Span)
	w.events += later.events
	w.replaces = append(w.replaces, later.replaces...)
	for i := range w.aggregates {
		w.aggregates[i].Merge(&later.aggregates[i])
	}
	for _, v := range later.distinct {
		w.addDistinct(v)
	}
}

// reopen prepares the window for a change.
func (w *window) reopen() {
	if w.closed {
		w.replaces = []Result{w.result()}
		w.closed = false
	}
}

func (w *window) close() Result {
	for _, earlier := range w.replaces {
		w.revision = max(w.revision, earlier.Revision+1)
	}
	result := w.result()
	w.replaces = nil
	w.closed = true
	return result
}

func (w *window) result() Result {
	values := make([]string, len(w.aggregates))
	for i := range w.aggregates {
		values[i], _ = w.aggregates[i].Result()
	}
	return Result{Key: w.key, Start: w.Start.Std(), End: w.End.Std(), Events: w.events, Values: values, Revision: w.revision, Replaces: w.replaces}
}
