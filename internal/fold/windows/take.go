package windows

import (
	"replicator/internal/base/reason"
	"replicator/internal/event"
	"replicator/internal/fold/derived"
	"replicator/internal/fold/task"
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
	w.reopen(t.layout)
	w.add(t.sample)
	w.last = t.current.position
	t.spent.bytes += len(t.sample.key) + w.size()
	t.sample.eachDistinct(func(value string) { t.addDistinct(t.sample.key, w, value) })
	t.announce(t.sample.key, w, t.current.logTime())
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
