package windows

import (
	"errors"

	"replicator/internal/base/reason"
	"replicator/internal/event"
	"replicator/internal/fold/derived"
	"replicator/internal/fold/task"
	"replicator/internal/rules"
	"replicator/internal/rules/expr"
	"replicator/vclock"
	"replicator/windowing"
)

// readAhead is how many events are read before any is added, so that their windows
// can be fetched from memory together.
const readAhead = 16

// currentBatch is the batch that the task is taking.
type currentBatch struct {
	position
	// seal says which windows are sealed. It is the same for all the batch's events.
	seal seal
	// latest is the latest event time so far, and late is set once an event has been too late.
	latest windowing.Time
	late   bool
	// stranded is set for a batch that was published again. It is exempt from lateness, and moves no watermark.
	stranded bool
	// waiting is set while some of its work is left for a later step.
	waiting bool
	unfinished
}

// Take implements task.Task. It adds each event of a batch to its windows.
func (t *Task) Take(in *task.Input) error {
	b := in.Batch
	t.noteSecond(b.Place(0))
	t.watermark.Advance(in.LogTime)
	at := position{b.Place(0), in.Anchor}
	t.current = currentBatch{position: at, seal: t.sealFor(at), latest: windowing.Earliest, stranded: b.Stranded != nil}
	if t.current.stranded {
		t.current.seal = t.current.seal.exempt()
	}
	t.spent = spent{}
	for i := range in.Changes {
		c := &in.Changes[i]
		if i%readAhead == 0 && !t.takingIsFull() {
			t.readFrom(in, i)
		}
		done := c.Op != task.Added
		if !done && !t.takingIsFull() {
			done = t.takeEvent(&t.ahead[i%readAhead], &c.Event, c.At)
		}
		if !done {
			t.postpone(&c.Event, c.At)
		}
	}
	return t.endStep(!t.current.waiting)
}

// readFrom fills t.ahead, from the given event of a batch on.
func (t *Task) readFrom(in *task.Input, first int) {
	ahead := t.ahead[:min(readAhead, len(in.Changes)-first)]
	for i := range ahead {
		s, c := &ahead[i], &in.Changes[first+i]
		s.selected, s.rejected = s.read(&c.Event, c.At)
	}
	t.table.warm(ahead)
}

// sample is a sampler with the outcome of its last read.
type sample struct {
	sampler
	selected bool
	rejected *reason.Reason
}

// sampler reads what one event gives to a rule. The fold, the provisional view
// and explanations all go through it. Its fields describe the last event read.
type sampler struct {
	rule *rules.Window
	// second is the place from which events are read under semantics 2.
	second vclock.Place

	key    []byte
	time   windowing.Time
	pane   windowing.Span
	spans  []windowing.Span
	values []windowing.Value
	// absent lists the aggregates whose paths the event lacks.
	absent []int
}

// one is the field of an aggregate that has no path.
var one = []byte("1")

// read reports whether the rule selects e, and finds its key, values, event time and
// windows. A reason says why e cannot be aggregated.
func (s *sampler) read(e *event.Event, at vclock.Place) (selected bool, why *reason.Reason) {
	semantics := s.semanticsAt(at)
	selected, why = s.rule.Input.Matches(e, at.Origin.Region, semantics)
	if !selected || why != nil {
		return false, why
	}
	s.key, _, why = s.rule.Input.AppendKey(s.key[:0], e, at.Origin.Region)
	if why != nil {
		return false, why
	}
	s.values, s.absent = s.values[:0], s.absent[:0]
	for i := range s.rule.Aggregates {
		a, field := &s.rule.Aggregates[i], one
		if a.Path != nil {
			field = a.Path.Get(e, at.Origin.Region)
		}
		if field == nil {
			s.absent = append(s.absent, i)
		}
		v, err := a.Func.ParseJSON(field)
		if string(field) == `""` && semantics == 1 {
			v, err = emptyAsValue(a.Func)
		}
		if err != nil {
			return false, badValue(a.Name, a.Path, err)
		}
		s.values = append(s.values, v)
	}

	s.time = task.EventTime(e, at, semantics)
	// The last pane is used again if it fits: most events share it, and a calendar's is slow to find.
	if shape := &s.rule.Shape; shape.Gap > 0 || s.time.Before(s.pane.Start) || !s.time.Before(s.pane.End) {
		s.pane = shape.Pane(s.time)
		s.spans = shape.AppendWindows(s.spans[:0], s.pane)
	}
	if !s.spans[0].Start.Valid() || !s.spans[len(s.spans)-1].End.Valid() {
		return false, reason.WindowOutOfRange.With()
	}
	return true, nil
}

var valueCodes = map[error]reason.Code{
	windowing.ErrNotNumber: reason.NotNumber, windowing.ErrTooManyDigits: reason.TooManyDigits, windowing.ErrNotSingle: reason.NotSingle,
	windowing.ErrNotText: reason.NotText, windowing.ErrTextTooLong: reason.TextTooLong,
}

// badValue returns the reason for an error of ParseJSON.
func badValue(aggregate string, path *expr.Path, err error) *reason.Reason {
	bad, _ := errors.AsType[*windowing.ValueError](err)
	return valueCodes[bad.Err].With("path", path.String(), "aggregate", aggregate, "value", bad.Excerpt)
}

// takeEvent adds an event, which s has read, to its windows. One that is rejected or late is reported in
// a derived stream. If the step is full first, it returns false, and must be called for the same event next.
func (t *Task) takeEvent(s *sample, e *event.Event, at vclock.Place) (done bool) {
	if s.rejected != nil {
		t.omissions.LeftOut.Rejected++
		t.report(derived.Rejected, e, at, s.rejected)
	}
	if !s.selected {
		t.spent.windows++
		return true
	}
	t.sample = &s.sampler
	t.noteUnread(t.sample, e)
	t.current.latest = t.current.latest.Max(s.time)
	add := t.addToWindows
	if t.sessions() {
		add = t.addToSession
	}
	missed := add(at, t.current.seal)
	if t.current.nextSpan > 0 {
		return false
	}
	t.spent.windows += len(s.spans)
	if missed != nil {
		t.current.late = true
		t.omissions.LeftOut.Late++
		t.report(derived.Late, e, at, missed)
	}
	return true
}

func (t *Task) report(to string, e *event.Event, at vclock.Place, why *reason.Reason) {
	t.spent.bytes += len(e.Raw)
	t.Out.Reject(to, t.name, t.rule.Input.Stream, *e, at, why)
}

// addToWindows adds the sample to each of its windows that can still change, and
// says why not if one cannot. It leaves nextSpan set if the step was full first.
func (t *Task) addToWindows(at vclock.Place, sealed seal) (missed *reason.Reason) {
	key, spans, c := t.sample.key, t.sample.spans, &t.current
	if c.lastMissed > 0 {
		span := spans[c.lastMissed-1]
		missed = t.refusal(key, span, t.table.get(key, span.End), sealed)
	}
	for ; c.nextSpan < len(spans); c.nextSpan++ {
		if c.nextSpan > 0 && t.takingIsFull() {
			return nil
		}
		span := spans[c.nextSpan]
		w := t.table.get(key, span.End)
		if why := t.refusal(key, span, w, sealed); why != nil {
			missed, c.lastMissed = why, c.nextSpan+1
			continue
		}
		if w == nil && t.carriesEvent(key, span) {
			continue
		}
		if w == nil || w.closed {
			t.touched = append(t.touched, timer{span.End, string(key)})
		}
		if w == nil {
			w = &window{tally: newTally(t.rule, span), set: span.End, first: at.Stamp}
		}
		t.addSample(w)
		t.table.keep(key, span.End, w)
	}
	c.nextSpan, c.lastMissed = 0, 0
	return missed
}

func (t *Task) addSample(w *window) {
	if t.current.isLate() {
		t.noteLate(w)
	}
	w.reopen(t.names)
	w.add(t.sample)
	w.last = t.current.position
	t.spent.bytes += len(t.sample.key) + w.size()
	t.sample.eachDistinct(func(value string) { t.addDistinct(t.sample.key, w, value) })
}

// refusal says why a window, which may not exist yet, takes no more events, or returns nil.
// While history is read, an incomplete window takes events, and is discarded afterwards.
func (t *Task) refusal(key []byte, span windowing.Span, w *window, sealed seal) *reason.Reason {
	switch {
	case sealed.covers(span.End):
		return reason.WindowSealed.With("start", span.Start.String(), "end", span.End.String())
	case t.phase == live && t.lacks(span), w != nil && w.frozen != nil, w == nil && t.yieldsToFrozen(key, span):
		return reason.WindowNotComputed.With("start", span.Start.String(), "end", span.End.String())
	case t.expired(w, sealed):
		return windowExpired.With("start", span.Start.String(), "end", span.End.String())
	}
	return nil
}

// endStep passes on the windows that the step has touched. After the batch's last step, it moves
// the watermark of the batch's region. whole says that the batch took one step. If it took
// several, its windows are left to their timers, so that each is still revised only once.
func (t *Task) endStep(whole bool) error {
	c := &t.current
	t.closeOrArmTouched(c.logTime(), t.watermark.At(c.logTime()), whole && t.phase == live)
	if !c.waiting {
		t.keepSeal(c)
		if !c.stranded {
			t.watermark.Contribute(c.at.Origin.Region, c.progress())
		}
	}
	return t.table.failure()
}
