package windowing

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sort"
	"time"

	"replicator/vclock"
)

// ErrLate reports an event that a sealed window did not take. Test for it with errors.Is.
var ErrLate = errors.New("the event is too late")

// Config says what a Table computes.
type Config struct {
	Shape  Shape
	Timing Timing
	// Funcs are the aggregates of each window. Events are counted without one.
	Funcs []Func
	// Regions are those that events come from. With none, there is one whose name is empty.
	Regions []string
}

// Event is one input of a Table.
type Event struct {
	// Region is one of the table's regions. Events of one Key share windows, whatever their region.
	Region, Key string
	// Time is the event time. If it is zero, the arrival time stands in.
	Time time.Time
	// Values has one for each of the table's Funcs: a decimal such as "12.50" for Sum, Min,
	// Max and Avg, and any text for the others. An empty one is absent, and is skipped.
	Values []string
}

// Result is a window that has closed, or a revision of one.
type Result struct {
	Key string
	// The window holds Start, and not End. Both are in UTC.
	Start, End time.Time
	// Events is how many events it has taken.
	Events uint64
	// Values has one for each of the table's Funcs. It is empty where Aggregate.Result has none.
	Values []string
	// Revision is zero at first, and then one above the highest that it replaces.
	Revision uint64
	// Replaces holds the earlier results that no longer stand, by start and without their own
	// Replaces. There are several if an event has merged sessions.
	Replaces []Result
}

// Table aggregates a stream in memory. Add gives it events, and Advance takes out the
// results. It forgets a window once that is sealed, so with an Unlimited lateness it only grows.
// AppendBinary and UnmarshalBinary carry it over a restart.
type Table struct {
	shape     Shape
	timing    Timing
	funcs     []Func
	watermark Watermark
	// byKey holds each key's windows, by end.
	byKey  map[string][]*window
	timers timers
}

// NewTable returns an empty table. Idleness is counted from the first Add or Advance.
func NewTable(c Config) (*Table, error) {
	if err := cmp.Or(c.Shape.Check(), c.check()); err != nil {
		return nil, err
	}
	if len(c.Regions) == 0 {
		c.Regions = []string{""}
	}
	return &Table{
		shape: c.Shape, timing: c.Timing, funcs: slices.Clone(c.Funcs),
		watermark: *NewWatermark(c.Timing, c.Regions, Never), byKey: map[string][]*window{},
	}, nil
}

func (c *Config) check() error {
	if t := c.Timing; t.OutOfOrder < 0 || t.IdleAfter < 0 || t.Lateness < 0 && t.Lateness != Unlimited {
		return fmt.Errorf("the timing %+v has a negative duration; only Lateness may be Unlimited", t)
	}
	if c.Timing.SkipAbsent {
		return errors.New("a table waits for every region; leave SkipAbsent unset")
	}
	for i, f := range c.Funcs {
		if f < Count || f > Last {
			return fmt.Errorf("function %d is unknown; use one of the constants, such as Sum", i)
		}
	}
	for i, name := range c.Regions {
		if slices.Contains(c.Regions[:i], name) {
			return fmt.Errorf("the region %q is listed twice; keep one", name)
		}
	}
	return nil
}

// Watermark returns the table's own watermark, to see which region holds it back, or to change the regions.
func (t *Table) Watermark() *Watermark { return &t.watermark }

// Add takes an event that arrived at now. A now that is earlier than the last counts as the last.
//
// It returns ErrLate, with the window and the watermark, if a window of the event is sealed; the event
// still counts in those of its sliding windows that are not. After any other error the table is as it was.
func (t *Table) Add(now time.Time, e Event) error {
	if vclock.StampOf(now) == 0 {
		return fmt.Errorf("the arrival time %v is not after 1970; pass the time at which the event came", now)
	}
	if t.watermark.indexOf(e.Region) < 0 {
		return fmt.Errorf("the region %q is unknown; list it in the Config of NewTable", e.Region)
	}
	values, err := t.parse(e.Values)
	if err != nil {
		return err
	}
	if e.Time.IsZero() {
		e.Time = now
	}
	at := TimeOf(e.Time)
	var spans []Span
	if at.Valid() {
		spans = t.shape.AppendWindows(nil, t.shape.Pane(at))
	}
	if len(spans) == 0 || !spans[0].Start.Valid() || !spans[len(spans)-1].End.Valid() {
		return fmt.Errorf("a window of the event time %v would reach outside the years 0001 to 9999", at)
	}

	watermark := t.advanceWatermark(now)
	find := t.fixedWindow
	if t.shape.Gap > 0 {
		find = t.session
	}
	var sealed *Span
	for i, span := range spans {
		w := find(e.Key, span, watermark)
		if w == nil {
			sealed = &spans[i]
			continue
		}
		w.add(values, at)
		t.timers.set(w, w.End)
	}
	t.watermark.Contribute(e.Region, at)
	if sealed != nil {
		return t.lateError(*sealed, watermark)
	}
	return nil
}

func (t *Table) lateError(span Span, watermark Time) error {
	what := "its window from %v to %v is sealed"
	if t.shape.Gap > 0 {
		what = "its session from %v to %v is sealed, or overlaps one that is"
	}
	return fmt.Errorf("%w: %s, as the watermark is at %v and Lateness is %v",
		ErrLate, fmt.Sprintf(what, span.Start, span.End), watermark, t.timing.Lateness)
}

func (t *Table) parse(texts []string) ([]Value, error) {
	if len(texts) != len(t.funcs) {
		return nil, fmt.Errorf("the event has %d values, and the table has %d functions; give one for each", len(texts), len(t.funcs))
	}
	values := make([]Value, len(texts))
	for i, text := range texts {
		var err error
		values[i], err = t.funcs[i].parseText(text)
		if err != nil {
			return nil, fmt.Errorf("value %d: %w", i, err)
		}
	}
	return values, nil
}

// advanceWatermark keeps a clock that is set back from making regions idle sooner.
func (t *Table) advanceWatermark(now time.Time) Time {
	stamp := max(vclock.StampOf(now), t.watermark.now)
	if stamp == 0 {
		return Earliest
	}
	return t.watermark.Advance(stamp)
}

// fixedWindow returns the window with a span, ready for an event, or nil if it is sealed.
func (t *Table) fixedWindow(key string, span Span, watermark Time) *window {
	if t.timing.Sealed(span.End, watermark) {
		return nil
	}
	all := t.byKey[key]
	i, found := indexByEnd(all, span.End)
	if !found {
		all = slices.Insert(all, i, newWindow(key, span, t.funcs))
		t.byKey[key] = all
	}
	all[i].reopen()
	return all[i]
}

// session merges the span of an event with the sessions that it overlaps, and returns
// the merged one, ready for the event. It returns nil if the event is too late.
func (t *Table) session(key string, span Span, watermark Time) *window {
	all := t.byKey[key]
	from := sort.Search(len(all), func(i int) bool { return span.Start.Before(all[i].End) })
	to := sort.Search(len(all), func(i int) bool { return !all[i].Start.Before(span.End) })
	overlapped := all[from:to]

	// An event that is too late to begin a session can still fall inside one that is not sealed.
	begins := len(overlapped) == 0 || span.Start.Before(overlapped[0].Start)
	if begins && t.timing.Sealed(span.End, watermark) || len(overlapped) > 0 && t.timing.Sealed(overlapped[0].End, watermark) {
		return nil
	}
	if len(overlapped) == 0 {
		overlapped = []*window{newWindow(key, span, t.funcs)}
	}
	w := overlapped[0]
	w.reopen()
	for _, other := range overlapped[1:] {
		other.reopen()
		w.merge(other)
		t.timers.stop(other)
	}
	w.Span = w.Union(span)
	t.byKey[key] = slices.Replace(all, from, to, w)
	return w
}

// Advance moves to an arrival time, and returns the windows that the watermark has reached
// and that are new or have taken events since they were last returned, by end and then key.
// Call it after adding events, and now and then while none come, so that idle regions are noticed.
func (t *Table) Advance(now time.Time) []Result {
	var results []Result
	watermark := t.advanceWatermark(now)
	for len(t.timers) > 0 && !watermark.Before(t.timers[0].due) {
		if w := t.timers[0]; w.closed {
			t.forget(w)
		} else {
			results = append(results, t.close(w))
		}
	}
	return results
}

// Flush is for the end of a stream: it returns what Advance would if the watermark had reached
// every window. The watermark stays where it is, so a further event makes a revision.
func (t *Table) Flush() []Result {
	var results []Result
	for _, w := range slices.SortedFunc(slices.Values(t.timers), compareTimers) {
		if !w.closed {
			results = append(results, t.close(w))
		}
	}
	return results
}

func (t *Table) close(w *window) Result {
	t.forgetLater(w)
	return w.close()
}

// forgetLater sets a closed window's timer to when it can be forgotten.
func (t *Table) forgetLater(w *window) {
	if lateness := t.timing.Lateness; lateness == Unlimited {
		t.timers.stop(w)
	} else {
		// A sealed session is kept for one more gap, to refuse the events that would overlap it.
		t.timers.set(w, w.End.Add(lateness).Add(t.shape.Gap))
	}
}

func (t *Table) forget(w *window) {
	t.timers.stop(w)
	all := t.byKey[w.key]
	if len(all) == 1 {
		delete(t.byKey, w.key)
		return
	}
	// A key's windows are forgotten in the order of their ends.
	all[0] = nil
	t.byKey[w.key] = all[1:]
}

func indexByEnd(all []*window, end Time) (i int, found bool) {
	return slices.BinarySearchFunc(all, end, func(w *window, end Time) int { return w.End.Compare(end) })
}
