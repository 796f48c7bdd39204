// Package retention decides what a region may delete. It is pure: the caller says how far the
// fold has come and who holds the journal, and deletes what the answer allows.
package retention

import (
	"math"
	"slices"
	"time"

	"replicator/internal/base/member"
	"replicator/internal/journal/batch"
	"replicator/internal/mesh/membership"
	"replicator/vclock"
)

// segmentsPerRetention bounds how far past retention a quiet journal keeps events.
const segmentsPerRetention = 8

// usualLag is how far the log time of a checkpoint may be behind while all is well.
const usualLag = 10 * time.Second

const (
	// Usual names the hold on what is not yet older than the retention.
	Usual      = "retention"
	checkpoint = "the fold's checkpoint"
)

// Hold is one reason to keep a part of the journal.
type Hold struct {
	name string
	// A hold keeps what is stamped from since on. If byClock, it also keeps what done does not cover.
	since   vclock.Stamp
	byClock bool
	done    vclock.Clock
}

// Since holds the batches that are stamped at or after a stamp.
func Since(name string, stamp vclock.Stamp) Hold { return Hold{name: name, since: stamp} }

// Beyond holds the batches that a clock does not cover.
func Beyond(name string, done vclock.Clock) Hold {
	return Hold{name: name, since: math.MaxInt64, byClock: true, done: done}
}

// Checkpoint is where the fold would go on from after a crash. Retention goes by that, and never
// by the running fold, so that a restart finds all that it must read again.
type Checkpoint struct {
	Folded  batch.Heads
	Roster  *membership.Roster
	LogTime vclock.Stamp
	// Floor is a stamp at or below that of every batch that has yet to be folded.
	Floor vclock.Stamp
	// Retention is that of the rules in force.
	Retention time.Duration
	// Horizon is where retention ends, and History where the oldest rule that is reading history began.
	Horizon, History vclock.Stamp
	// Delays says what settled late.
	Delays Delays
	// Expired is the stamp below which no identity can make a duplicate any more.
	Expired vclock.Stamp
}

// Plan says which segments of the journal may go.
type Plan struct {
	// RollBefore is the stamp before which the open segment must not have begun.
	RollBefore vclock.Stamp
	holds      []Hold
}

// For returns the plan for a journal with the given heads. To the holds of other parts it adds
// the horizon, the fold, and each member that has yet to confirm something.
func For(c Checkpoint, held batch.Heads, others ...Hold) Plan {
	holds := []Hold{
		// The second keeps all that the first does. The first only gives the usual case its name.
		Since(Usual, max(c.Horizon, held.Stamp().Add(-c.Retention-usualLag))),
		Since(holdsLogTime(c, held), c.Horizon),
		Since("a rule that reads history", c.History),
		Since("the retention of what settled late", c.Delays.Kept(min(c.Horizon, c.History))),
	}
	for _, m := range c.Roster.Members {
		holds = append(holds, Beyond(nameOf(m), held.OfMember(m).Clock()))
	}
	holds = append(holds, Beyond(checkpoint, c.Folded.Clock()))
	for _, m := range c.Roster.Members {
		// The member's next batch may be a late twin of one that it had not confirmed, and the fold compares the two.
		holds = append(holds, Beyond(nameOf(m), c.Folded.OfMember(m).Clock()))
	}
	return Plan{RollBefore: c.LogTime.Add(-c.Retention / segmentsPerRetention), holds: append(holds, others...)}
}

func nameOf(m member.Member) string { return "member " + m.Region }

// holdsLogTime names what keeps the checkpoint's log time behind the latest stamp: a member that has been
// silent for most of that time, or one that has confirmed nothing of what comes next, or else the fold itself.
func holdsLogTime(c Checkpoint, held batch.Heads) string {
	halfway := c.LogTime + (held.Stamp()-c.LogTime)/2
	for _, m := range c.Roster.Members {
		if held.OfMember(m).Stamp < halfway {
			return nameOf(m)
		}
	}
	for _, m := range c.Roster.Members {
		confirmed := held.OfMember(m).Clock()
		lacksNext := func(h batch.Head) bool {
			return confirmed.Get(h.Origin) < h.Work && confirmed.Get(h.Origin) <= c.Folded.Of(h.Origin).Seq
		}
		if slices.ContainsFunc(held, lacksNext) {
			return nameOf(m)
		}
	}
	return checkpoint
}

// KeptBy names the first hold that keeps a segment, given the stamp and the clock at its end.
// It returns "" if the segment may go.
func (p Plan) KeptBy(stamp vclock.Stamp, end vclock.Clock) string {
	for _, h := range p.holds {
		if stamp >= h.since || h.byClock && !h.done.Covers(end) {
			return h.name
		}
	}
	return ""
}

// TwinsBefore returns the stamp below which the notes on twins may go. Feeds need them for as long
// as the journal has the events, so it follows what has been trimmed.
func TwinsBefore(c Checkpoint, held, trimmed batch.Heads) vclock.Stamp {
	before := c.Expired
	for _, t := range c.Roster.Tenures {
		gone := trimmed.OfMember(t.Member)
		removedAndGone := t.Until != 0 && gone.Seq >= held.OfMember(t.Member).Seq
		if !removedAndGone {
			// A member's batches are all stamped after its admission.
			before = min(before, max(gone.Stamp, t.From))
		}
	}
	return before
}
