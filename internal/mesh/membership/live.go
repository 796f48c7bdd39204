package membership

import (
	"fmt"
	"slices"
	"sync/atomic"

	"replicator/internal/base/member"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// Live follows the records that a journal holds, settled or not. Follow belongs to
// the journal's appender; the other methods may be called from any goroutine.
type Live struct {
	self    member.Member
	journal *journal.Journal
	records atomic.Pointer[records]
}

type records struct {
	fences    Fences
	additions vclock.Clock
	// signed has each fence that followed the roster at the start, in settled order.
	signed []placed
}

type placed struct {
	at vclock.Place
	Record
}

// Load reads the records that follow a roster, which is as of the given clock.
func Load(self member.Member, j *journal.Journal, roster *Roster, folded vclock.Clock) (*Live, error) {
	l := &Live{self: self, journal: j}
	l.records.Store(&records{fences: roster.Fences})
	for r := j.NewReader(folded, journal.Query{Stream: Topic}); ; {
		b, err := r.Next()
		if b == nil {
			return l, err
		}
		if err := l.Follow([]*batch.Batch{b}); err != nil {
			return nil, err
		}
	}
}

// Follow takes batches that have just become durable. If one is this region's own fence, it applies that fence's cuts to the journal.
func (l *Live) Follow(batches []*batch.Batch) error {
	for _, b := range batches {
		if b.Stream != Topic {
			continue
		}
		rec, err := ReadRecord(b.Record())
		if err != nil {
			return fmt.Errorf("batch %d of %s: %w", b.First, b.Origin, err)
		}
		next, by := *l.records.Load(), member.Of(b.Origin)
		if rec.Addition != nil {
			next.additions = next.additions.With(b.Last())
		} else {
			next.fences = next.fences.With(by, *rec.Fence)
			next.signed = append(slices.Clip(next.signed), placed{b.Place(0), rec})
			slices.SortFunc(next.signed, func(a, b placed) int { return a.at.Compare(b.at) })
		}
		if rec.Fence != nil && by == l.self {
			if err := l.journal.Cut(rec.Fence.Cuts); err != nil {
				return err
			}
		}
		l.records.Store(&next)
	}
	return nil
}

// Fences returns the latest fence of each member.
func (l *Live) Fences() Fences { return l.records.Load().fences }

// Adding reports whether an addition is held that the fold has yet to pass.
func (l *Live) Adding(folded batch.Heads) bool {
	return !folded.Clock().Covers(l.journal.Cuts().ClampAll(l.records.Load().additions))
}

// Folded reports whether the fold has passed every change of members that is held.
func (l *Live) Folded(folded batch.Heads) bool {
	waits := func(s placed) bool { return !folded.Has(s.at.Dot) && !l.journal.Cuts().Void(s.at.Dot) }
	return !l.Adding(folded) && !slices.ContainsFunc(l.records.Load().signed, waits)
}

// Awaited returns the members that settling waits for. The journal's heads, if
// they are read after this call, cover the fences that excuse the other members.
func (l *Live) Awaited(r *Roster) member.Set {
	return r.Members.Without(l.Fences().Excused(r.Members, l.self))
}

// Expected returns the roster as it will be once the fences that excuse members
// have settled. An heir may act on it, since all that waited for those members settles first.
// It applies the fences one by one, as the fold will, since a later one may name another heir.
func (l *Live) Expected(r *Roster) *Roster {
	held, cuts := l.records.Load(), l.journal.Cuts()
	if len(held.fences.Excused(r.Members, l.self)) == 0 {
		return r
	}
	for _, s := range held.signed {
		if by := member.Of(s.at.Origin); !cuts.Void(s.at.Dot) && !r.Fences.Of(by).Covers(*s.Fence) {
			r = r.Apply(s.Record, by, s.at.Stamp)
		}
	}
	return r
}
