package saga

import (
	"slices"

	"replicator/internal/base/member"
	"replicator/vclock"
)

// Decision is a move that a driver has made, or is about to.
type Decision struct {
	Move
	// Stamp is when it was stored. Time-outs count from there.
	Stamp vclock.Stamp
	// Dot is its event. The origin is the track's own, or an heir's.
	Dot    vclock.Dot
	Reason string
	// Cause is the id of the event that led to it, if one did.
	Cause string
	// Disagreed marks giving up because of a second driver.
	Disagreed bool
}

// Track is the decisions of one driver, and after its removal those of its heirs.
type Track struct {
	// Start is the place of the event that started it. Its origin is the driver.
	Start   vclock.Place
	StartID string
	// Data is the JSON of the start's data.
	Data      []byte
	Rule      *Rule
	Decisions []Decision
}

// Driver returns the member that accepted the track's start.
func (t *Track) Driver() member.Member { return member.Of(t.Start.Origin) }

// Notice is an event that concerns an instance, and that no driver made.
type Notice struct {
	ID, Type, Region string
	Stamp            vclock.Stamp
	// Answers is the move that an answer is to. It is zero in other notices.
	Answers Move
	Done    bool
	// Data is the JSON of an answer's data.
	Data []byte
	// Ignored says why the event changes nothing, if so.
	Ignored string
	// Aborts marks one of the rule's AbortOn types. Retries names the giving up that a person has overruled.
	Aborts  bool
	Retries int
	// Stranded is a move of a removed driver whose decision is not part of the mesh's
	// history. Workers may have acted on it, so it counts as a second driver's does.
	Stranded Move
}

// maxIgnored bounds the notices that an instance keeps only for its timeline.
const maxIgnored = 32

// Instance is all that a region knows of one saga. The zero value has not started.
type Instance struct {
	// Tracks has more than one only after twin starts. The first is the leader's,
	// whose start is earliest in settled order. The others have yielded.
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

// Note records an event, and marks it as ignored if it cannot change anything.
// It reports whether the instance differs.
func (in *Instance) Note(n Notice) bool {
	if n.Ignored == "" {
		n.Ignored = in.whyIgnore(n)
	}
	// An answer that counts is no copy of one with its id in a wrong stream, which others may write.
	ignored, counts := 0, n.Answers.Sends() && n.Ignored == ""
	for _, o := range in.Notices {
		if !counts && o.ID == n.ID && o.Type == n.Type && o.Answers == n.Answers || n.Stranded.Kind != 0 && o.Stranded == n.Stranded {
			return false
		} else if o.Ignored != "" {
			ignored++
		}
	}
	if n.Ignored != "" {
		n.Data = nil
		if ignored >= maxIgnored {
			return false
		}
	}
	in.Notices = append(in.Notices, n)
	return true
}

func (in *Instance) whyIgnore(n Notice) string {
	first := in.Answer(n.Answers)
	switch {
	case n.Answers.Sends() && first != nil && first.Done != n.Done:
		return "it contradicts the first answer"
	case n.Answers.Sends() && first != nil:
		return "it repeats the first answer"
	case n.Aborts && in.Finished():
		return "the saga had finished"
	case n.Aborts && in.abort() != nil:
		return "the saga was aborted already"
	}
	return ""
}

func (in *Instance) notice(match func(*Notice) bool) *Notice {
	for i := range in.Notices {
		if n := &in.Notices[i]; n.Ignored == "" && match(n) {
			return n
		}
	}
	return nil
}

// Answer returns the answer that counts for a move, or nil.
func (in *Instance) Answer(to Move) *Notice {
	return in.notice(func(n *Notice) bool { return n.Answers == to && to.Sends() })
}

// Success returns the first success of any attempt of a step's command or compensation, or nil.
func (in *Instance) Success(kind Kind, step int) *Notice {
	return in.notice(func(n *Notice) bool { return n.Done && n.Answers.Kind == kind && n.Answers.Step == step })
}

func (in *Instance) abort() *Notice { return in.notice(func(n *Notice) bool { return n.Aborts }) }

// Last returns the track's latest decision, or the zero one.
func (t *Track) Last() Decision {
	if len(t.Decisions) == 0 {
		return Decision{}
	}
	return t.Decisions[len(t.Decisions)-1]
}

// Attempts returns how many moves of a kind the track has made for a step.
func (t *Track) Attempts(kind Kind, step int) (n int) {
	for _, d := range t.Decisions {
		if d.Kind == kind && d.Step == step {
			n++
		}
	}
	return n
}

// Attempts returns the most that any driver has made.
func (in *Instance) Attempts(kind Kind, step int) (n int) {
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

func (in *Instance) anyDecided(kinds ...Kind) bool {
	stranded := in.notice(func(n *Notice) bool { return slices.Contains(kinds, n.Stranded.Kind) })
	return stranded != nil || slices.ContainsFunc(in.Tracks, func(t *Track) bool {
		return slices.ContainsFunc(t.Decisions, func(d Decision) bool { return slices.Contains(kinds, d.Kind) })
	})
}

// State returns where the instance stands.
func (in *Instance) State() State {
	if len(in.Tracks) == 0 {
		return Running
	} else if in.Disagreement() != "" {
		return Stuck
	}
	return in.Leader().Last().Kind.State()
}

// Finished reports whether the instance is completed or compensated.
func (in *Instance) Finished() bool {
	state := in.State()
	return state == Completed || state == Compensated
}

// Episode numbers the times that the instance has been stuck, this one included.
// A Notice with that number in Retries lets it go on.
func (in *Instance) Episode() int {
	n := in.Leader().Attempts(GiveUp, 0)
	if last := in.Leader().Last(); last.Kind != GiveUp || in.Disagreement() != "" && !last.Disagreed {
		n++
	}
	return n
}

func (in *Instance) retry(episode int) *Notice {
	return in.notice(func(n *Notice) bool { return n.Retries == episode })
}
