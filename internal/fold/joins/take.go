package joins

import (
	"replicator/internal/event"
	"replicator/internal/fold/derived"
	"replicator/internal/fold/task"
	"replicator/internal/rules/expr"
	"replicator/vclock"
	"replicator/windowing"
)

// A batch can match far more bytes than it holds. So once a step has written
// stepBytes, the rest of the batch is queued for further steps at the same log
// time, between which the fold can checkpoint.
const (
	stepBytes = 4 << 20
	// overhead is the bytes that are counted for each record, besides those of its events.
	overhead = 512
)

func (t *Task) selector(s side) *expr.Selector {
	if s == left {
		return &t.rule.Left
	}
	return &t.rule.Right
}

// Take implements task.Task.
func (t *Task) Take(in *task.Input) error {
	b, latest := in.Batch, windowing.Earliest
	t.current = currentBatch{horizon: in.Horizon, watermark: t.watermark.Advance(b.Stamp)}
	t.written = 0
	if t.changed && b.Stamp <= t.start.Now {
		// An earlier version may have matched these, so they must not turn late and leave their partners unmatched.
		t.current.watermark = windowing.Earliest
	}
	for i := range in.Events {
		for s := left; s <= right; s++ {
			if in.Dropped.Has(i) || t.selector(s).Stream != b.Stream {
				continue
			}
			e, err := t.read(s, &in.Events[i], b.Place(i))
			if err != nil {
				t.Out.Reject(derived.Rejected, t.name, b.Stream, in.Events[i], b.Place(i), s.String()+": "+err.Error())
			}
			if e == nil {
				continue
			}
			// A stranded event says nothing of where its publisher stands in event time.
			e.stranded = b.Stranded != nil
			if !e.stranded {
				latest = latest.Max(e.time)
			}
			t.current.backlog = t.written >= stepBytes
			if t.current.backlog {
				t.table.enqueue(e)
			} else {
				t.arrive(e)
			}
		}
	}
	t.watermark.Contribute(b.Origin.Region, latest)
	return t.table.failure()
}

// read returns an event's entry on one side, or nil if that side does not select it.
func (t *Task) read(s side, e *event.Event, at vclock.Place) (*entry, error) {
	sel := t.selector(s)
	if selected, err := sel.Matches(e, at.Origin.Region); err != nil || !selected {
		return nil, err
	}
	key, complete, err := sel.AppendKey(nil, e, at.Origin.Region)
	if err != nil {
		return nil, err
	}
	if !complete {
		key = nil
	}
	when := windowing.TimeAt(at.Stamp)
	if own, ok := e.Time(); ok {
		when = windowing.TimeOf(own)
	}
	return &entry{
		key: key, side: s, time: when, at: at, event: event.AppendDelivered(make([]byte, 0, len(e.Raw)+160), e.Raw, at),
		name: derived.ID(TypeUnmatched, t.name, s.String(), sel.Stream, e.Identity().String(), at.Stamp.String()),
	}, nil
}

func (t *Task) workOffBacklog() {
	head, keys := t.table.backlogHead()
	t.current.backlog = len(head) > 0
	t.written = 0
	for i, e := range head {
		t.arrive(e)
		if t.written >= stepBytes || i == len(head)-1 {
			t.Store.DeleteRange(t.table.backlog, append(keys[i], 0))
			return
		}
	}
}
