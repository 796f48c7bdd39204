package tracks

import (
	"slices"

	"replicator/saga"
)

// Disagreement says how two drivers have contradicted each other, or is empty.
//
// A leader that has not finished adopts what a second driver did: it completes
// if that one has, and otherwise undoes that one's commands with its own. Only
// what can no longer be reconciled needs a person, whose retry undoes it all.
func (in *Instance) Disagreement() string {
	both := "two regions started this saga"
	if len(in.Tracks) < 2 {
		if len(in.Tracks) == 0 || in.notice(func(n *Notice) bool { return n.Stranded.Kind != 0 }) == nil {
			return ""
		}
		both = "two regions drove this saga, of which one has been removed"
	}
	leader := in.Leader()
	overruled := slices.ContainsFunc(leader.Decisions, func(d Decision) bool { return d.Disagreed && in.retry(d.Attempt) != nil })
	switch {
	case in.claimsUndone() && in.leftBehind():
		return both + ", and one sent a command that the other has not undone"
	case overruled:
		return ""
	case slices.ContainsFunc(in.Tracks, func(t *Track) bool { return !slices.EqualFunc(t.Rule.Steps, leader.Rule.Steps, sendsAlike) }):
		return both + ", under different rules"
	case in.anyDecided(saga.Complete) && in.anyDecided(saga.SendCompensation, saga.FinishUndo) && !in.undoesLateAbort():
		return both + "; one completed it, and the other undid it"
	}
	return ""
}

// sendsAlike reports whether two steps differ at most in their time-outs and retries, which no worker can see.
func sendsAlike(a, b saga.Step) bool {
	a.Timeout, a.Retries = b.Timeout, b.Retries
	return a == b
}

// claimsUndone reports whether the leader has finished undoing, and no person has asked for more.
func (in *Instance) claimsUndone() bool {
	decisions := in.Leader().Decisions
	if last := in.Leader().Last(); last.Disagreed && in.retry(last.Attempt) == nil {
		decisions = decisions[:len(decisions)-1]
	}
	return len(decisions) > 0 && decisions[len(decisions)-1].Kind == saga.FinishUndo
}

// leftBehind reports whether only a second driver has sent a command that still needs undoing.
func (in *Instance) leftBehind() bool {
	m := in.machine(nil, nil)
	return slices.ContainsFunc(m.Unrecorded, func(sent saga.Move) bool { return sent.Kind == saga.SendCommand && m.Owes(sent.Step) })
}
