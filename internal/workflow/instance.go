package workflow

import (
	"slices"

	"replicator/internal/base/member"
	"replicator/internal/workflow/sagaevent"
	"replicator/internal/workflow/tracks"
	"replicator/saga"
	"replicator/vclock"
)

// instance is a saga as this region stores it. Without tracks it has only been
// heard of, and readers do not see it.
type instance struct {
	tracks.Instance
	// heard holds each member's first start that has no decision, for an heir to begin from.
	heard []*tracks.Track
	// sent is the leader's latest move whose command is durable, and sentAt that
	// event, if it was read before this driver had sent it.
	sent   saga.Move
	sentAt vclock.Dot
	// unreported holds the void decisions that this region has followed, and the others may not have.
	unreported []saga.Move
	// timer is the due time of its latest timer.
	timer vclock.Stamp
	// stuck is set while the list of stuck instances has it.
	stuck bool
	// stored names the data that the store holds for it on its own.
	stored map[string]bool
}

func (in *instance) started() bool { return in != nil && len(in.Tracks) > 0 }

// rule returns the rule that the instance has or will have, or nil.
func (in *instance) rule() *saga.Rule {
	switch {
	case in.started():
		return in.Leader().Rule
	case in != nil && len(in.heard) > 0:
		return in.heard[0].Rule
	}
	return nil
}

// drivenBefore reports whether a driver has decided on this instance. If it then sends a first
// decision, it has forgotten this instance and has begun another with the same id.
func (in *instance) drivenBefore(driver member.Member) bool {
	t := in.Track(driver)
	return t != nil && len(t.Decisions) > 0
}

// addStart keeps a start, unless its member has one already, and reports whether it did.
func (in *instance) addStart(start *tracks.Track) bool {
	if in.Track(start.Driver()) != nil || slices.ContainsFunc(in.heard, func(t *tracks.Track) bool { return t.Driver() == start.Driver() }) {
		return false
	}
	in.heard = append(in.heard, start)
	return true
}

// begin chooses the track of an instance that has no decision yet: that of the first
// start which one of the members accepted. If there is no such start, it has no track.
func (in *instance) begin(members member.Set) {
	if in.started() && len(in.Leader().Decisions) > 0 {
		return
	}
	in.Tracks = nil
	if i := slices.IndexFunc(in.heard, func(t *tracks.Track) bool { return members.Has(t.Driver()) }); i >= 0 {
		in.AddTrack(in.heard[i])
	}
}

func (in *instance) lastHeard() (last vclock.Stamp) {
	for _, t := range in.heard {
		last = max(last, t.Start.Stamp)
	}
	for _, n := range in.Notices {
		last = max(last, n.Stamp)
	}
	return last
}

// unsent returns the move whose command this region has yet to send, if it leads.
func (in *instance) unsent() (saga.Move, bool) {
	last := in.Leader().Last()
	if !last.Sends() || in.sent == last.Move {
		return last.Move, false
	}
	// An heir can find the key changed since the decision, if the rules have.
	outcome := in.Answer(saga.Move{Kind: saga.SendClaim, Step: last.Step, Attempt: 1})
	return last.Move, last.Kind != saga.SendCommand || outcome == nil || outcome.Done
}

// unreportedAbort returns an abort that came too late and that no driver has reported, and why, or nil.
func (in *instance) unreportedAbort() (_ *tracks.Notice, why string) {
	abort, why := in.IgnoredAbort()
	if abort == nil || slices.ContainsFunc(in.Notices, isAbortReport) {
		return nil, ""
	}
	return abort, why
}

func isAbortReport(n tracks.Notice) bool {
	return n.Type == sagaevent.AbortIgnoredType && !n.Aborts && n.Ignored == "" && !n.Answers.Sends()
}
