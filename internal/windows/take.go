package windows

import (
	"fmt"
	"slices"

	"replicator/internal/compute"
	"replicator/internal/derived"
	"replicator/vclock"
	"replicator/windowing"
)

// cacheBytes makes a batch that touches very many windows write some out on the way.
const cacheBytes = 32 << 20

// Take implements compute.Task. All events of a batch meet the same watermark.
func (t *Task) Take(in *compute.Input) error {
	b, s := in.Batch, &t.sample
	watermark, latest := t.watermark.Advance(b.Stamp), windowing.Earliest
	for i := range in.Events {
		if in.Dropped.Has(i) {
			continue
		}
		e, at := &in.Events[i], b.Place(i)
		selected, err := s.read(e, at)
		if err != nil {
			t.Out.Reject(derived.Rejected, t.name, b.Stream, *e, at, err.Error())
		}
		if !selected {
			continue
		}
		latest = latest.Max(s.time)
		add := t.addToWindows
		if t.sessions() {
			add = t.addToSession
		}
		if missed := add(at, watermark); missed != "" {
			t.Out.Reject(derived.Late, t.name, b.Stream, *e, at, missed)
		}
		if t.Cached() > cacheBytes {
			t.table.flush()
			clear(t.table.cache)
		}
	}
	t.settleTouched(b.Stamp, watermark)
	t.watermark.Contribute(b.Origin.Region, latest)
	return t.table.failure()
}

// addToWindows adds the sample to each of its windows that can still change, and
// says why not if one cannot.
func (t *Task) addToWindows(at vclock.Place, watermark windowing.Time) (missed string) {
	key := t.sample.key
	for _, span := range t.sample.spans {
		w := t.table.get(key, span.End)
		if why := t.refusal(key, span, w, watermark); why != "" {
			missed = why
			continue
		}
		if w == nil || w.closed {
			t.touched = append(t.touched, timer{span.End, string(key)})
		}
		if w == nil {
			w = &window{tally: newTally(t.rule, span), set: span.End, first: at.Stamp}
		}
		t.addSample(w, at)
		t.table.keep(key, span.End, w)
	}
	return missed
}

func (t *Task) addSample(w *window, at vclock.Place) {
	w.reopen(t.names)
	w.add(&t.sample)
	w.last = at
	t.sample.eachMember(func(member string) { t.table.addMember(t.sample.key, w, member) })
}

// refusal says why a window, which may not exist yet, takes no more events.
// While history is read, incomplete windows do, and are discarded afterwards.
func (t *Task) refusal(key []byte, span windowing.Span, w *window, watermark windowing.Time) string {
	switch {
	case t.rule.Timing.Sealed(span.End, watermark):
		return fmt.Sprintf("the window from %s to %s is sealed: the watermark has reached its end plus the lateness", span.Start, span.End)
	case t.phase == live && span.Start.Before(t.complete), w != nil && w.frozen != nil, w == nil && t.yieldsToFrozen(key, span):
		return fmt.Sprintf("the window from %s to %s is not computed: some of its events may have been trimmed before the rule was applied", span.Start, span.End)
	}
	return ""
}

// settleTouched emits the windows that the batch changed behind the watermark,
// once each, and sets timers for the others.
func (t *Task) settleTouched(now vclock.Stamp, watermark windowing.Time) {
	slices.SortFunc(t.touched, timer.compare)
	for _, at := range slices.Compact(t.touched) {
		if t.phase == live && !watermark.Before(at.end) {
			t.close(at, now, watermark)
		} else if t.stillEnds(at) {
			t.table.arm(at)
		}
	}
	if t.touched = t.touched[:0]; cap(t.touched) > 1<<16 {
		t.touched = nil
	}
}

// stillEnds is false for a session that a later event of the batch has extended.
func (t *Task) stillEnds(at timer) bool {
	if !t.sessions() {
		return true
	}
	w, _ := t.table.find([]byte(at.key), at.end, true)
	return w != nil
}
