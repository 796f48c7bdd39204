// Package tracks is a saga's instance as a mesh sees it. Two regions may both start one instance,
// and a removed region may have made moves that the others never saw. So an instance has a track
// of decisions for each driver. Package saga decides for the track that leads, and this package
// makes that track adopt what the others did, or reports that they disagree.
//
// It is pure: no I/O, wall clock or randomness.
package tracks

import (
	"slices"

	"replicator/internal/base/member"
	"replicator/saga"
	"replicator/vclock"
)

// Decision is a move that a driver has made, or is about to.
type Decision struct {
	saga.Decision
	// Dot is its event. The origin is the track's own, or an heir's.
	Dot vclock.Dot
	// Disagreed is set for giving up because of a second driver.
	Disagreed bool
}

// Track is the decisions of one driver, and after its removal those of its heirs.
type Track struct {
	// Start is the place of the event that started it. Its origin is the driver.
	Start   vclock.Place
	StartID string
	// Data is the JSON of the start's data.
	Data      []byte
	Rule      *saga.Rule
	Decisions []Decision
}

// Driver returns the member that accepted the track's start.
func (t *Track) Driver() member.Member { return member.Of(t.Start.Origin) }

// Instance is all that a region knows of one saga. The zero value has not started.
type Instance struct {
	// Tracks has more than one only after twin starts. The first is the leader's,
	// whose start is earliest in settled order. The others make no more decisions.
	Tracks  []*Track
	Notices []Notice
}

// Leader returns the track that goes on.
func (in *Instance) Leader() *Track { return in.Tracks[0] }

// Track returns a member's track, or nil.
func (in *Instance) Track(driver member.Member) *Track {
	if i := slices.IndexFunc(in.Tracks, func(t *Track) bool { return t.Driver() == driver }); i >= 0 {
		return in.Tracks[i]
	}
	return nil
}

// AddTrack adds a driver's track, in place of any that has no decisions: a region
// that has not begun to drive leaves the instance to one that has.
func (in *Instance) AddTrack(t *Track) {
	in.Tracks = append(slices.DeleteFunc(in.Tracks, func(o *Track) bool { return len(o.Decisions) == 0 }), t)
	slices.SortStableFunc(in.Tracks, func(a, b *Track) int { return a.Start.Compare(b.Start) })
}

// Last returns the track's latest decision, or the zero one.
func (t *Track) Last() Decision {
	if len(t.Decisions) == 0 {
		return Decision{}
	}
	return t.Decisions[len(t.Decisions)-1]
}

// Decided returns the track's decision to make a move, or the zero one.
func (t *Track) Decided(m saga.Move) Decision {
	if i := slices.IndexFunc(t.Decisions, func(d Decision) bool { return d.Move == m }); i >= 0 {
		return t.Decisions[i]
	}
	return Decision{}
}

// Attempts returns how many moves of a kind the track has made for a step.
func (t *Track) Attempts(kind saga.Kind, step int) (n int) {
	for _, d := range t.Decisions {
		if d.Kind == kind && d.Step == step {
			n++
		}
	}
	return n
}

// Attempts returns the most moves of a kind that any one driver has made for a step.
func (in *Instance) Attempts(kind saga.Kind, step int) (n int) {
	for _, t := range in.Tracks {
		n = max(n, t.Attempts(kind, step))
	}
	for i := range in.Notices {
		if m := in.Notices[i].Stranded; m.Kind == kind && m.Step == step {
			n = max(n, m.Attempt)
		}
	}
	return n
}

func (in *Instance) anyDecided(kinds ...saga.Kind) bool {
	stranded := in.notice(func(n *Notice) bool { return slices.Contains(kinds, n.Stranded.Kind) })
	return stranded != nil || slices.ContainsFunc(in.Tracks, func(t *Track) bool {
		return slices.ContainsFunc(t.Decisions, func(d Decision) bool { return slices.Contains(kinds, d.Kind) })
	})
}

// State returns where the instance stands.
func (in *Instance) State() saga.State {
	if len(in.Tracks) == 0 {
		return saga.Running
	}
	if in.Disagreement() != "" {
		return saga.Stuck
	}
	return in.Leader().Last().Kind.State()
}

// Finished reports whether the instance is completed or compensated.
func (in *Instance) Finished() bool {
	state := in.State()
	return state == saga.Completed || state == saga.Compensated
}

// Episode numbers the times that the instance has been stuck, this one included.
// A Notice with that number in Retries lets it go on.
func (in *Instance) Episode() int {
	n := in.Leader().Attempts(saga.GiveUp, 0)
	if last := in.Leader().Last(); last.Kind != saga.GiveUp || in.Disagreement() != "" && !last.Disagreed {
		n++
	}
	return n
}
