package tracks

import (
	"slices"

	"replicator/saga"
)

func (in *Instance) abort() *Notice {
	return in.notice(func(n *Notice) bool {
		// One that came before the start was judged by the rule of its time.
		return n.Aborts && (len(in.Tracks) == 0 || slices.Contains(in.Leader().Rule.AbortOn, n.Type))
	})
}

// undoesLateAbort reports whether an abort has come that undoes the instance even if it has completed.
func (in *Instance) undoesLateAbort() bool {
	return in.Leader().Rule.UndoesCompleted() && in.abort() != nil
}

// IgnoredAbort returns an abort that came too late to undo the instance, and why, or nil.
func (in *Instance) IgnoredAbort() (_ *Notice, why string) {
	abort := in.abort()
	if abort == nil || in.Disagreement() != "" {
		return nil, ""
	}
	leader := in.Leader()
	state := leader.Last().Kind.State()
	claim, claims := leader.Rule.ClaimMove()
	switch {
	case claims && (state == saga.Running || state == saga.Completed) && in.Attempts(saga.SendCommand, claim.Step) > 0:
		return abort, "the claim had won"
	case state == saga.Completed && !leader.Rule.UndoesCompleted():
		return abort, "the saga had finished"
	}
	return nil, ""
}
