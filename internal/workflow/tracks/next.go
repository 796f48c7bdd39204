package tracks

import (
	"replicator/saga"
	"replicator/vclock"
)

// usualMoves is how many decisions, and answers, the state machine can be given without an allocation.
const usualMoves = 16

// Next returns the leader's next decision, and the stamp from which it is due
// unless another event comes first. It returns false if none can come by waiting.
// The compensations of the unheard steps do not time out.
func (in *Instance) Next(unheard ...int) (d Decision, due vclock.Stamp, pending bool) {
	leader := in.Leader()
	last := leader.Last()
	if why := in.Disagreement(); why != "" {
		d.Move = saga.Move{Kind: saga.GiveUp, Attempt: in.Episode()}
		d.Reason = why
		d.Disagreed = true
		return d, 0, !last.Disagreed
	}
	if last.Kind.State() == saga.Running && in.anyDecided(saga.Complete) {
		d.Kind = saga.Complete
		d.Reason = "a second driver had completed it"
		return d, 0, true
	}
	m := in.machine(make([]saga.Decision, 0, usualMoves), make([]saga.Answer, 0, usualMoves))
	m.Unheard = unheard
	d.Decision, due, pending = m.Next()
	if last.Kind == 0 && (d.Kind == saga.SendCommand || d.Kind == saga.SendClaim) {
		d.Cause = leader.StartID
	}
	return d, due, pending
}

// machine returns the leader's track as the state machine sees it, in which the commands
// of other drivers are unrecorded ones. It appends to the two slices, which may be nil.
func (in *Instance) machine(decisions []saga.Decision, answers []saga.Answer) saga.Instance {
	leader := in.Leader()
	for i := range leader.Decisions {
		decisions = append(decisions, leader.Decisions[i].Decision)
	}
	for i := range in.Notices {
		if n := &in.Notices[i]; n.Ignored == "" && n.Answers.Sends() {
			answers = append(answers, saga.Answer{To: n.Answers, Done: n.Done, Final: n.Final, Reason: n.whyClaimLost(), Stamp: n.Stamp, ID: n.ID})
		}
	}
	return saga.Instance{Rule: leader.Rule, Decisions: decisions, Answers: answers, Undo: in.undoRequest(), Unrecorded: in.sentByOthers()}
}

func (n *Notice) whyClaimLost() string {
	switch {
	case n.Answers.Kind != saga.SendClaim || n.Done:
		return ""
	case n.Type == "":
		return "the claim lost: the key is deleted, or the rules no longer make the claim terminal"
	}
	return "the claim lost to " + n.Type
}

// undoRequest returns what makes the leader begin or resume its undoing, or nil.
func (in *Instance) undoRequest() *saga.Request {
	last := in.Leader().Last()
	switch last.Kind.State() {
	case saga.Running:
		if in.anyDecided(saga.SendCompensation, saga.FinishUndo) {
			return &saga.Request{Reason: "a second driver had aborted it", Force: true}
		}
		if abort := in.abort(); abort != nil {
			return &saga.Request{Reason: "aborted by " + abort.Type, ID: abort.ID}
		}
	case saga.Completed:
		if in.undoesLateAbort() {
			abort := in.abort()
			return &saga.Request{Reason: "aborted by " + abort.Type + " after it had completed", ID: abort.ID}
		}
	case saga.Stuck:
		if retry := in.retry(last.Attempt); retry != nil {
			return &saga.Request{Reason: "retried", ID: retry.ID}
		}
		// Next gets here only without a disagreement, so a later answer has ended this one.
		if last.Disagreed {
			return &saga.Request{Reason: "the two drivers agree after all"}
		}
	}
	return nil
}

// sentByOthers returns the last attempt of each claim and command that another driver has sent more often than the leader.
func (in *Instance) sentByOthers() (moves []saga.Move) {
	leader := in.Leader()
	for step := range leader.Rule.Steps {
		for _, kind := range [...]saga.Kind{saga.SendClaim, saga.SendCommand} {
			if n := in.Attempts(kind, step); n > leader.Attempts(kind, step) {
				moves = append(moves, saga.Move{Kind: kind, Step: step, Attempt: n})
			}
		}
	}
	return moves
}
