package fold

import (
	"slices"
	"time"

	"replicator/internal/base/codec"
	"replicator/internal/fold/task"
	"replicator/internal/journal/batch"
	"replicator/internal/mesh/settle"
	"replicator/internal/storage/keyspace"
	"replicator/internal/storage/store"
	"replicator/vclock"
)

// A new rule reads history in slices, between which live traffic goes on. The
// slices fall due in log time, not when the machine has time: so what the rule
// emits lands at the same positions of the derived streams in every region.
const (
	sliceEvents = 10_000
	sliceEvery  = 100 * time.Millisecond
	// batchWeight is what a batch counts for beyond its events.
	batchWeight = 4
	// fireWeight is what one Fire counts for. It may write some MiB.
	fireWeight = sliceEvents / 2
)

// Computation is a rule that is reading history.
type Computation struct {
	Rule string
	// Events counts what it has read, and Reached is the stamp of the last.
	Events  uint64
	Reached vclock.Stamp

	// from is the horizon as it stood at the rule's place.
	from, due vclock.Stamp
	// passed has a clock for each stream that the rule reads.
	passed []vclock.Clock
	// before covers what the fold had passed at the rule's place. It is empty if no batch could be late by then.
	before vclock.Clock
}

func newComputation(j *job, p *Progress) Computation {
	c := Computation{Rule: j.rule, Reached: p.Horizon, from: p.Horizon, due: p.now, passed: make([]vclock.Clock, len(j.reads))}
	if p.Presence.HasVotes() {
		c.before = p.Heads.Clock()
	}
	return c
}

func noteFirst(state *store.Store, b settle.Entry) {
	key := keyspace.FirstEvents.Named(b.Stream)
	if first, found := state.Get(key); !found || b.Late && b.Stamp < codec.NewReader(first).Stamp() {
		var stamp codec.Writer
		stamp.Stamp(b.Stamp)
		state.Put(key, stamp)
	}
}

// Truncated reports whether any of the streams has had an event that is stamped before the horizon.
func Truncated(state *store.Store, streams []string, horizon vclock.Stamp) bool {
	return slices.ContainsFunc(streams, func(stream string) bool {
		first, found := state.Get(keyspace.FirstEvents.Named(stream))
		return found && codec.NewReader(first).Stamp() < horizon
	})
}

// readHistory gives a rule about the given number of events, and lets it go live
// once it has had all that the fold has passed.
func (f *Fold) readHistory(p *Progress, j *job, budget int) error {
	p.Computing = slices.Clone(p.Computing)
	index := p.computation(j.rule)
	c := &p.Computing[index]
	if j.history == nil {
		j.history = &HistoryReader{
			task: j.task, batches: settle.NewHistory(f.opts.Journal, j.reads, c.passed, f.place), from: c.from, before: c.before, dropped: f.dropped, input: &f.input,
			Events: c.Events, Reached: c.Reached,
		}
	}
	done, err := j.history.Read(*p, budget)
	if err != nil {
		return err
	}
	if done {
		p.Computing, j.history = slices.Delete(p.Computing, index, index+1), nil
		return j.task.GoLive(p.now)
	}
	c.Events, c.Reached, c.passed = j.history.Events, j.history.Reached, j.history.batches.Passed(p.Heads.Clock())
	return nil
}

// HistoryReader gives one task the settled batches of its streams, and fires what falls due between them.
// The fold uses it for a new rule, and a replay for a rule on trial.
type HistoryReader struct {
	// Events counts the events that were given, and Dropped the twins among them. Reached is the stamp of the last.
	Events, Dropped uint64
	Reached         vclock.Stamp

	task    task.Task
	batches *settle.History
	from    vclock.Stamp
	before  vclock.Clock
	dropped func(*batch.Batch) (batch.Set, error)
	input   *input
}

// NewHistoryReader returns the history from a stamp on, for a task that is not the fold's own. The caller
// must keep the journal from being trimmed past that stamp.
func (f *Fold) NewHistoryReader(t task.Task, from vclock.Stamp) *HistoryReader {
	return &HistoryReader{task: t, batches: settle.NewHistory(f.opts.Journal, t.Reads(), nil, f.Place), from: from, dropped: f.Dropped, input: &input{}}
}

// Read goes on for about budget events. It reports whether the task has had all that lies before end.
func (h *HistoryReader) Read(end Progress, budget int) (done bool, _ error) {
	within := end.Heads.Clock()
	for {
		b, err := h.batches.Peek(within)
		if err != nil {
			return false, err
		}
		next := end.now
		if b.Batch != nil {
			next = b.LogTime
		}
		due, pending := h.task.Due()
		isDue := pending && due <= next
		switch {
		case b.Batch != nil && h.hasExpired(b):
			// Regions have trimmed different amounts of this, so none may count it.
			h.batches.Pop(b)
		case b.Batch == nil && !isDue:
			return true, nil
		case budget <= 0:
			return false, nil
		case isDue:
			err = h.task.Fire(due)
			budget -= fireWeight
		default:
			err = h.give(b)
			budget -= b.Count + batchWeight
		}
		if err != nil {
			return false, err
		}
	}
}

// hasExpired goes by a batch's stamp, as do the notes that tasks keep of what they have emitted.
// But a late batch that settles after the rule's place is new to the rule, however old it is.
func (h *HistoryReader) hasExpired(b settle.Entry) bool {
	return b.Stamp < h.from && (len(h.before) == 0 || h.before.Has(b.Last()))
}

func (h *HistoryReader) give(b settle.Entry) error {
	dropped, err := h.dropped(b.Batch)
	if err != nil {
		return err
	}
	in, err := h.input.of(b, dropped, h.from)
	if err != nil {
		return err
	}
	h.batches.Pop(b)
	h.Events += uint64(len(b.IDs))
	h.Dropped += uint64(dropped.Len())
	h.Reached = b.LogTime
	return h.task.Take(in)
}

func (c Computation) write(w *codec.Writer) {
	w.Text(c.Rule)
	w.Uint(c.Events)
	w.Stamp(c.Reached)
	w.Stamp(c.from)
	w.Stamp(c.due)
	w.Len(len(c.passed))
	for _, clock := range c.passed {
		w.Clock(clock)
	}
}

func readComputation(r *codec.Reader) Computation {
	c := Computation{Rule: r.Text(), Events: r.Uint(), Reached: r.Stamp(), from: r.Stamp(), due: r.Stamp()}
	for range r.Len() {
		c.passed = append(c.passed, r.Clock())
	}
	return c
}
