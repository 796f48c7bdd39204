package rules

import (
	"errors"
	"maps"
	"math/big"
	"slices"
	"time"

	"replicator/internal/base/yamlfile"
	"replicator/internal/rules/expr"
	"replicator/windowing"
)

const (
	// maxOverlap is how many sliding windows an event may fall in: a day, by the minute.
	maxOverlap = 1440
	// maxPanes is how many panes a sliding window may be added up from.
	maxPanes = 10_000
)

// Window is a rule that aggregates events by key and event time.
type Window struct {
	Input expr.Selector
	// Time gives the event time. It is nil for the event's own.
	Time   *expr.Expression
	Shape  windowing.Shape
	Timing windowing.Timing
	// Aggregates are in the order in which they were declared.
	Aggregates []Aggregate
	Layout     Layout
	Thresholds []Threshold
	// Fingerprint is the canonical form without out_of_order, idle_after and wait_for. While
	// it stays the same, so do the rule's results.
	Fingerprint string

	zone string
}

// length is how long one window can last, leaving changes of the clocks aside. It is zero for sessions.
func (w *Window) length() time.Duration {
	const day = 24 * time.Hour
	lengths := map[windowing.Unit]time.Duration{
		windowing.Hour: time.Hour, windowing.Day: day, windowing.Week: 7 * day, windowing.Month: 31 * day, windowing.Quarter: 92 * day, windowing.Year: 366 * day,
	}
	return max(w.Shape.Size, lengths[w.Shape.Unit])
}

// Paths returns what the rule reads of an event.
func (w *Window) Paths() []*expr.Path {
	paths := append(w.Input.Paths(), w.Time.Paths()...)
	for _, a := range w.Aggregates {
		paths = slices.Concat(paths, a.Of.Paths(), a.Where.Paths())
	}
	return paths
}

// cost estimates the work of all its expressions but the filter.
func (w *Window) cost() int {
	cost := w.Time.Cost()
	for _, x := range slices.Concat(w.Input.Key, w.Layout.Outputs) {
		cost += x.Cost()
	}
	for _, a := range w.Aggregates {
		cost += a.Of.Cost() + a.Where.Cost()
	}
	for _, t := range w.Thresholds {
		cost += t.Condition.Cost()
	}
	return cost
}

// secondSetting names a setting that needs semantics 2, or returns "".
func (w *Window) secondSetting() string {
	switch {
	case w.Timing.SkipAbsent:
		return "wait_for"
	case w.Time != nil:
		return "time"
	case w.Shape.FirstDay > 0 || w.Shape.Unit == windowing.Hour || w.Shape.Unit == windowing.Quarter:
		return "calendar"
	case slices.ContainsFunc(w.Aggregates, func(a Aggregate) bool { return a.Where != nil || a.Of != nil && a.Path() == nil }):
		return "aggregates"
	case len(w.Layout.Outputs) > 0:
		return "outputs"
	case len(w.Thresholds) > 0:
		return "thresholds"
	}
	return w.Input.NeedsSecond()
}

func parseWindow(n *yamlfile.Node, budget *expr.Budget) (*Window, error) {
	w := &Window{}
	fields := inputFields(&w.Input, budget)
	maps.Copy(fields, timingFields(&w.Timing))
	scope := expr.Scope{Budget: budget}
	fields["time"] = intoExpression(&w.Time, scope, expr.Time)
	fields["aggregates"] = func(n *yamlfile.Node) error { return w.parseAggregates(n, scope) }
	var outputs, thresholds *yamlfile.Node
	fields["outputs"], fields["thresholds"] = later(&outputs), later(&thresholds)
	var shape string
	for name, parse := range (yamlfile.Fields{
		"tumbling": yamlfile.Into(&w.Shape.Size, span(time.Millisecond)),
		"session":  yamlfile.Into(&w.Shape.Gap, span(time.Millisecond)),
		"sliding":  w.parseSliding,
		"calendar": w.parseCalendar,
	}) {
		fields[name] = func(n *yamlfile.Node) error {
			if shape != "" {
				return n.Errorf("the window is both %s and %s; keep one, or write two windows", shape, name)
			}
			shape = name
			return parse(n)
		}
	}
	if err := n.Decode(fields, "stream", "aggregates"); err != nil {
		return nil, err
	}
	if err := w.parseFormulas(outputs, thresholds, budget); err != nil {
		return nil, err
	}
	if cost := w.cost(); cost > expr.MaxCost {
		return nil, n.Errorf("the estimated cost of the window's expressions is %d, and the limit is %d; simplify them, or write two windows", cost, expr.MaxCost)
	}
	switch shape {
	case "":
		return nil, n.Errorf("the window has no shape; add one of `tumbling: 1m`, `sliding: {size: 5m, slide: 1m}`, `session: 30m` and `calendar: {unit: month, zone: UTC}`")
	case "tumbling":
		w.Shape.Slide = w.Shape.Size
	}
	w.Fingerprint = w.document().fingerprint()
	return w, nil
}

// later keeps a setting that depends on others, which may be written below it.
func later(kept **yamlfile.Node) func(*yamlfile.Node) error {
	return func(n *yamlfile.Node) error {
		*kept = n
		return nil
	}
}

// parseFormulas reads what follows from the aggregates. Either node may be nil.
func (w *Window) parseFormulas(outputs, thresholds *yamlfile.Node, budget *expr.Budget) (err error) {
	for _, a := range w.Aggregates {
		w.Layout.Names = append(w.Layout.Names, a.Name)
	}
	if outputs != nil {
		err = w.Layout.parseOutputs(outputs, budget)
	}
	if thresholds != nil && err == nil {
		err = w.parseThresholds(thresholds, budget)
	}
	return err
}

func (w *Window) parseSliding(n *yamlfile.Node) error {
	s := &w.Shape
	err := n.Decode(yamlfile.Fields{
		"size":  yamlfile.Into(&s.Size, span(time.Millisecond)),
		"slide": yamlfile.Into(&s.Slide, span(time.Millisecond)),
	}, "size", "slide")
	if err != nil {
		return err
	}
	overlap := int64((s.Size + s.Slide - 1) / s.Slide)
	switch {
	case s.Slide > s.Size:
		return n.At("slide").Errorf("a slide of %v is above the size of %v, so some events would be in no window; swap them, or shorten the slide", duration(s.Slide), duration(s.Size))
	case overlap > maxOverlap:
		return n.At("slide").Errorf("each event would be in %d windows, and the limit is %d; lengthen the slide, or shorten the size", overlap, maxOverlap)
	case big.NewRat(int64(s.Size), int64(s.Slide)).Num().Int64() > maxPanes:
		return n.At("slide").Errorf("%v and %v have so small a common divisor that a window would have over %d pieces; make the size a multiple of the slide", duration(s.Size), duration(s.Slide), maxPanes)
	}
	return nil
}

// checkKept refuses a window that would still take events when its first ones,
// or their identities, have been forgotten.
func (r *Rules) checkKept(windows *yamlfile.Node) error {
	for _, name := range slices.Sorted(maps.Keys(r.Windows)) {
		w := r.Windows[name]
		needed, what := w.Shape.Size, "size"
		if w.Timing.Lateness > 0 {
			needed, what = needed+w.Timing.Lateness, "size plus its lateness"
		}
		setting, kept := "retention", r.Retention
		if r.DedupWindow < kept {
			setting, kept = "dedup_window", r.DedupWindow
		}
		if w.Shape.Size > 0 && kept < needed {
			return windows.At(name).Errorf("%s is %v, which is shorter than this window's %s; raise it to %v or more, or shorten the window", setting, duration(kept), what, duration(needed))
		}
	}
	return nil
}

type windowDocument struct {
	inputDocument
	Time     string           `json:"time,omitempty"`
	Tumbling duration         `json:"tumbling,omitempty"`
	Sliding  slidingDocument  `json:"sliding,omitzero"`
	Session  duration         `json:"session,omitempty"`
	Calendar calendarDocument `json:"calendar,omitzero"`
	timingDocument
	Aggregates ordered[aggregateDocument] `json:"aggregates"`
	Outputs    ordered[string]            `json:"outputs,omitempty"`
	Thresholds ordered[string]            `json:"thresholds,omitempty"`
}

type slidingDocument struct {
	Size  duration `json:"size"`
	Slide duration `json:"slide"`
}

type calendarDocument struct {
	Unit windowing.Unit `json:"unit"`
	Zone string         `json:"zone"`
	Day  int            `json:"day,omitempty"`
}

func (w *Window) document() windowDocument {
	doc := windowDocument{
		inputDocument: documentOfInput(&w.Input), timingDocument: documentOfTiming(w.Timing), Time: sourceOf(w.Time),
		Session: duration(w.Shape.Gap), Calendar: calendarDocument{w.Shape.Unit, w.zone, w.Shape.FirstDay}, Outputs: w.Layout.document(),
	}
	for _, a := range w.Aggregates {
		doc.Aggregates = append(doc.Aggregates, field[aggregateDocument]{a.Name, a.document()})
	}
	for _, t := range w.Thresholds {
		doc.Thresholds = append(doc.Thresholds, field[string]{t.Name, t.Condition.String()})
	}
	if w.Shape.Size == w.Shape.Slide {
		doc.Tumbling = duration(w.Shape.Size)
	} else {
		doc.Sliding = slidingDocument{duration(w.Shape.Size), duration(w.Shape.Slide)}
	}
	return doc
}

func (doc windowDocument) fingerprint() string {
	doc.timingDocument = timingDocument{Lateness: doc.Lateness}
	return string(encode(doc))
}

// Grouping is the same for two rules that have the same stream, key, time and shape, and so the same windows.
func (w *Window) Grouping() string {
	doc := w.document()
	doc.Types, doc.Where, doc.timingDocument = nil, "", timingDocument{}
	doc.Aggregates, doc.Outputs, doc.Thresholds = nil, nil, nil
	return string(encode(doc))
}

// load leaves a calendar's zone data to loadZones.
func (doc windowDocument) load() (w *Window, err error) {
	w = &Window{Timing: doc.timingDocument.load(), Fingerprint: doc.fingerprint(), zone: doc.Calendar.Zone}
	switch {
	case doc.Tumbling > 0:
		w.Shape.Size, w.Shape.Slide = time.Duration(doc.Tumbling), time.Duration(doc.Tumbling)
	case doc.Sliding.Slide > 0:
		w.Shape.Size, w.Shape.Slide = time.Duration(doc.Sliding.Size), time.Duration(doc.Sliding.Slide)
	case doc.Session > 0:
		w.Shape.Gap = time.Duration(doc.Session)
	case slices.Contains(calendarUnits, string(doc.Calendar.Unit)):
		w.Shape.Unit, w.Shape.FirstDay = doc.Calendar.Unit, doc.Calendar.Day
	default:
		return nil, errors.New("its shape is unknown")
	}
	w.Input, err = doc.inputDocument.load()
	if err != nil {
		return nil, err
	}
	w.Time, err = loadExpression(doc.Time, expr.Time)
	if err != nil {
		return nil, err
	}
	return w, doc.loadValues(w)
}

func (doc windowDocument) loadValues(w *Window) (err error) {
	var names, formulas []string
	for _, f := range doc.Aggregates {
		a, err := f.value.load(f.name)
		if err != nil {
			return err
		}
		w.Aggregates, names = append(w.Aggregates, a), append(names, f.name)
	}
	for _, f := range doc.Outputs {
		formulas = append(formulas, f.name, f.value)
	}
	w.Layout, err = LoadLayout(names, formulas)
	if err != nil {
		return err
	}
	return w.loadThresholds(doc.Thresholds)
}
