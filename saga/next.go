package saga

import (
	"fmt"

	"replicator/vclock"
)

// Next returns the leader's next decision, and the stamp from which it is due
// unless another event comes first. It returns false if none can come by waiting.
func (in *Instance) Next() (d Decision, due vclock.Stamp, pending bool) {
	last := in.Leader().Last()
	if why := in.Disagreement(); why != "" {
		return Decision{Move: Move{Kind: GiveUp, Attempt: in.Episode()}, Reason: why, Disagreed: true}, 0, !last.Disagreed
	}
	switch last.Kind {
	case Complete, FinishUndo:
		return d, 0, false
	case GiveUp:
		return in.resume(last)
	case SendCompensation:
		d, due = in.afterCompensation(last)
	default:
		d, due = in.afterCommand(last)
	}
	return d, due, true
}

// afterCommand is also for an instance that has made no decision yet.
func (in *Instance) afterCommand(last Decision) (Decision, vclock.Stamp) {
	steps := in.Leader().Rule.Steps
	switch abort := in.abort(); {
	case in.anyDecided(Complete):
		return Decision{Move: Move{Kind: Complete}, Reason: "a second driver had completed it"}, 0
	case in.anyDecided(SendCompensation, FinishUndo):
		return in.undo("a second driver had aborted it", ""), 0
	case abort != nil:
		return in.undo("aborted by "+abort.Type, abort.ID), 0
	case last.Kind == 0:
		return Decision{Move: Move{SendCommand, 0, 1}, Cause: in.Leader().StartID}, 0
	}
	if done := in.Success(SendCommand, last.Step); done != nil {
		if last.Step+1 == len(steps) {
			return Decision{Move: Move{Kind: Complete}, Cause: done.ID}, 0
		}
		return Decision{Move: Move{SendCommand, last.Step + 1, 1}, Cause: done.ID}, 0
	}

	step := steps[last.Step]
	at, reason, cause := in.failure(last, step.Name)
	if last.Attempt > step.Retries {
		return in.undo(reason, cause), at
	}
	if failed := in.Answer(last.Move); failed != nil {
		at = failed.Stamp.Add(step.backoff(last.Attempt))
	}
	return Decision{Move: Move{SendCommand, last.Step, last.Attempt + 1}, Reason: reason, Cause: cause}, at
}

// failure says when and why a move without a success counts as failed: at once
// if it was answered so, and otherwise at its time-out.
func (in *Instance) failure(sent Decision, what string) (at vclock.Stamp, reason, cause string) {
	if failed := in.Answer(sent.Move); failed != nil {
		return 0, what + " failed", failed.ID
	}
	return sent.Stamp.Add(in.Leader().Rule.Steps[sent.Step].Timeout), what + " timed out", ""
}

// owes reports whether a step may have happened and has not been undone. Only a
// failure answered to every attempt shows that it has not happened.
func (in *Instance) owes(step int) bool {
	if in.Leader().Rule.Steps[step].Compensation == "" || in.Success(SendCompensation, step) != nil {
		return false
	}
	for attempt := range in.Attempts(SendCommand, step) {
		if answer := in.Answer(Move{SendCommand, step, attempt + 1}); answer == nil || answer.Done {
			return true
		}
	}
	return false
}

// undo compensates the last step that is owed, or finishes.
func (in *Instance) undo(reason, cause string) Decision {
	leader := in.Leader()
	for step := len(leader.Rule.Steps) - 1; step >= 0; step-- {
		if in.owes(step) {
			return Decision{Move: Move{SendCompensation, step, leader.Attempts(SendCompensation, step) + 1}, Reason: reason, Cause: cause}
		}
	}
	// The attempt tells a second finish, after a person's retry, from the first.
	return Decision{Move: Move{Kind: FinishUndo, Attempt: leader.Attempts(FinishUndo, 0)}, Reason: reason, Cause: cause}
}

func (in *Instance) afterCompensation(last Decision) (Decision, vclock.Stamp) {
	leader := in.Leader()
	if !in.owes(last.Step) {
		var cause string
		if done := in.Success(SendCompensation, last.Step); done != nil {
			cause = done.ID
		}
		return in.undo("", cause), 0
	}
	inARow := 0
	for i := len(leader.Decisions) - 1; i >= 0 && leader.Decisions[i].Kind == last.Kind && leader.Decisions[i].Step == last.Step; i-- {
		inARow++
	}
	step := leader.Rule.Steps[last.Step]
	at, reason, cause := in.failure(last, "the compensation of "+step.Name)
	if inARow >= MaxAttempts {
		reason = fmt.Sprintf("%s, after %d attempts", reason, MaxAttempts)
		return Decision{Move: Move{Kind: GiveUp, Attempt: in.Episode()}, Reason: reason, Cause: cause}, at
	}
	if failed := in.Answer(last.Move); failed != nil {
		at = failed.Stamp
	}
	return Decision{Move: Move{SendCompensation, last.Step, last.Attempt + 1}, Reason: reason, Cause: cause}, at.Add(step.backoff(inARow))
}

// resume goes on after a person's retry, or when the compensation that it gave
// up on succeeds after all.
func (in *Instance) resume(gaveUp Decision) (Decision, vclock.Stamp, bool) {
	if retry := in.retry(gaveUp.Attempt); retry != nil {
		return in.undo("retried", retry.ID), 0, true
	}
	if decisions := in.Leader().Decisions; !gaveUp.Disagreed && len(decisions) > 1 && !in.owes(decisions[len(decisions)-2].Step) {
		return in.undo("answered late", ""), 0, true
	}
	// What looked like a disagreement was settled by an answer that came since.
	if gaveUp.Disagreed {
		return in.undo("the two drivers agree after all", ""), 0, true
	}
	return Decision{}, 0, false
}
