package fold

import (
	"errors"
	"slices"
	"time"

	"replicator/internal/base/codec"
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
}

func newComputation(j *job, p *Progress) Computation {
	return Computation{Rule: j.rule, Reached: p.Horizon, from: p.Horizon, due: p.now, passed: make([]vclock.Clock, len(j.reads))}
}

func noteFirst(state *store.Store, b *batch.Batch) {
	key := keyspace.FirstEvents.Named(b.Stream)
	if _, found := state.Get(key); !found {
		var stamp codec.Writer
		stamp.Stamp(b.Stamp)
		state.Put(key, stamp)
	}
}

// Truncated reports whether any of the streams has had an event stamped before the horizon.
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
	c, within := &p.Computing[index], p.Heads.Clock()
	if j.history == nil {
		j.history = settle.NewHistory(f.opts.Journal, j.reads, c.passed)
	}
	for {
		b, err := j.history.Peek(within)
		due, isDue := j.task.Due()
		isDue = isDue && (b == nil && due <= p.now || b != nil && due <= b.Stamp)
		switch {
		case err != nil:
			return err
		case b != nil && b.Stamp < c.from:
			// Regions have trimmed different amounts of this, so none may count it.
		case budget <= 0 && (b != nil || isDue):
			c.passed = j.history.Passed(within)
			return nil
		case isDue:
			if err := j.task.Fire(due); err != nil {
				return err
			}
			budget -= fireWeight
			continue
		case b == nil:
			p.Computing, j.history = slices.Delete(p.Computing, index, index+1), nil
			return j.task.GoLive(p.now)
		default:
			known := verdicts{store: f.opts.Store}
			if err := errors.Join(f.give(j, b, known.of(b.Place(0)).dropped, c.from), known.err); err != nil {
				return err
			}
			c.Events, c.Reached, budget = c.Events+uint64(len(b.IDs)), b.Stamp, budget-b.Count-batchWeight
		}
		j.history.Pop(b)
	}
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
