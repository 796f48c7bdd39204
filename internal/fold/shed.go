package fold

import (
	"maps"
	"slices"
	"strings"

	"replicator/internal/journal/batch"
	"replicator/internal/mesh/settle"
	"replicator/internal/rules"
	"replicator/vclock"
)

// A change of the rules takes effect at its place in settled order, which a paused fold cannot reach.
// But deleting from a derived stream changes no result and no digest. So a fold that has no room goes by
// the last change in the journal that will take effect, and deletes at once what that gives up: the streams
// of the windows and joins that it removes, and what its retention, if shorter, no longer covers.
// The fold still computes every step under the rules of its place.
type shedding struct {
	// by is the record that holds rules, which are nil unless the fold sheds.
	by    vclock.Dot
	rules *rules.Rules
	// shorter is set if their retention is shorter than that in force was.
	shorter bool
	// dropsState is set if they lack a rule that keeps state.
	dropsState bool
	// events counts what has been deleted early since the fold was opened.
	events uint64
}

// aheadBytes bounds the memory in which a paused fold goes on towards a change that removes a rule.
const aheadBytes = 128 << 20

// mayRunAhead reports whether a paused fold may take a step without a checkpoint. A rule's
// state is needed up to the change that removes the rule, so only getting there frees it.
func (f *Fold) mayRunAhead() bool {
	return f.shedding.dropsState && f.opts.Store.Dirty()+f.cached() < aheadBytes
}

// dropsState reports whether a change removes a rule that keeps state.
func dropsState(old, next *rules.Rules) bool {
	unkeyed := func(name string) bool {
		return old.Streams[name].Conflicts != nil && next.Streams[name].Conflicts == nil
	}
	return slices.ContainsFunc(slices.Sorted(maps.Keys(old.Streams)), unkeyed) || lacksAny(next.Windows, old.Windows) || lacksAny(next.Joins, old.Joins)
}

func lacksAny[R any](next, old map[string]*R) bool {
	return slices.ContainsFunc(slices.Sorted(maps.Keys(old)), func(name string) bool { return next[name] == nil })
}

// Shed returns how many derived events have been deleted early for lack of room.
func (f *Fold) Shed() uint64 {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.shedding.events
}

// lastWinner returns the last change of the rules that will take effect, as far as the journal
// can tell, or nil if the fold has passed them all.
func (f *Fold) lastWinner(p Progress) (last *batch.Batch, _ error) {
	expected, held := *p.Rules, f.opts.Journal.Heads().Clock()
	waiting := settle.NewOrder(f.opts.Journal, p.Heads.Clock(), RulesTopic, byStamp)
	var all vclock.Clock
	for {
		b, err := waiting.Peek(held)
		if err != nil {
			return nil, err
		}
		if b.Batch == nil {
			break
		}
		waiting.Pop(b)
		all = all.With(b.Last())
		outcome := expected.take(b.Batch)
		if outcome == changeWins {
			last = b.Batch
		}
	}
	// Where a change may be late, stamps do not say which of two rivals comes first.
	views, err := f.views.Read()
	if err != nil || last != nil && views.HasVotes() && !last.Clock().Covers(all) {
		return nil, err
	}
	return last, nil
}

func byStamp(b *batch.Batch) (settle.Entry, error) { return settle.OnTime(b), nil }

// lookAhead begins to shed by the last winner, if there is one.
func (f *Fold) lookAhead(p Progress) error {
	last, err := f.lastWinner(p)
	if err != nil || last == nil || last.Last() == f.shedding.by {
		return err
	}
	next, err := rules.Load(last.Record())
	if err != nil {
		return err
	}
	f.shedding = shedding{
		by: last.Last(), rules: next, events: f.shedding.events,
		shorter: next.Retention < p.Rules.Retention, dropsState: dropsState(p.Rules.Rules, next),
	}
	return nil
}

// goOnShedding sheds again, unless another change has since come to beat or replace the one that it goes by.
func (f *Fold) goOnShedding(p Progress) error {
	if f.shedding.rules == nil {
		return nil
	}
	last, err := f.lastWinner(p)
	if err != nil {
		return err
	}
	if last == nil || last.Last() != f.shedding.by {
		f.shedding.stop()
	}
	return f.shed(p)
}

// finishShedding sheds for the last time, in the step that comes to the change. Any later,
// it would delete the results of a rule that has been added again under the same name.
func (f *Fold) finishShedding(p *Progress) error {
	s := &f.shedding
	if s.rules == nil || !p.Heads.Has(s.by) {
		return nil
	}
	defer s.stop()
	if !p.Rules.appliedAt.Has(s.by) {
		return nil
	}
	return f.shed(*p)
}

func (s *shedding) stop() { *s = shedding{events: s.events} }

// shed deletes what the change that lookAhead found gives up.
func (f *Fold) shed(p Progress) error {
	s := &f.shedding
	if s.rules == nil {
		return nil
	}
	var expired vclock.Stamp
	if s.shorter {
		expired = f.opts.Journal.Heads().Stamp().Add(-s.rules.Retention)
	}
	deleted, err := f.derived.Trim(f.opts.Sent, func(stream string) vclock.Stamp {
		if s.removes(stream) {
			return p.now + 1
		}
		return expired
	})
	s.events += deleted
	return err
}

func (s *shedding) removes(stream string) bool {
	kind, name, _ := strings.Cut(stream, ".")
	return kind == "window" && s.rules.Windows[name] == nil || kind == "join" && s.rules.Joins[name] == nil
}
