package saga

import (
	"fmt"

	"replicator/vclock"
)

// Next returns the next decision, and the stamp from which it is due unless an answer or a request
// comes first. That stamp is 0 if it is due at once. Next changes nothing.
//
// It reports false if no decision can come by waiting: the saga has ended, is stuck, or has no rule.
func (in *Instance) Next() (d Decision, due vclock.Stamp, pending bool) {
	last := in.last()
	if !in.Rule.hasStep(last.Step) {
		return d, 0, false
	}
	switch last.Kind {
	case Complete, FinishUndo:
		return d, 0, false
	case GiveUp:
		return in.resume()
	case SendCompensation:
		d, due = in.afterCompensation(last)
	default:
		d, due = in.afterCommand(last)
	}
	return d, due, true
}

// afterCommand is also for an instance that has made no decision yet.
func (in *Instance) afterCommand(last Decision) (Decision, vclock.Stamp) {
	if in.Undo != nil {
		return in.undo(in.Undo.Reason, in.Undo.ID), 0
	}
	if last.Kind == 0 {
		return Decision{Move: Move{SendCommand, 0, 1}}, 0
	}
	steps := in.Rule.Steps
	if done := in.success(SendCommand, last.Step); done != nil {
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
	if failed := in.answerTo(last.Move); failed != nil {
		at = failed.Stamp.Add(step.backoff(last.Attempt))
	}
	return Decision{Move: Move{SendCommand, last.Step, last.Attempt + 1}, Reason: reason, Cause: cause}, at
}

// failure says when and why a move without a success counts as failed: at once
// if it was answered so, and otherwise at its time-out.
func (in *Instance) failure(sent Decision, what string) (at vclock.Stamp, reason, cause string) {
	if failed := in.answerTo(sent.Move); failed != nil {
		return 0, what + " failed", failed.ID
	}
	return sent.Stamp.Add(in.Rule.Steps[sent.Step].Timeout), what + " timed out", ""
}

// Owes reports whether a step that has a compensation may have happened, and has not been undone.
// Only a failure answered to every attempt shows that it has not happened.
func (in *Instance) Owes(step int) bool {
	if !in.Rule.hasStep(step) || in.Rule.Steps[step].Compensation == "" || in.success(SendCompensation, step) != nil {
		return false
	}
	for attempt := range in.sent(SendCommand, step) {
		if answer := in.answerTo(Move{SendCommand, step, attempt + 1}); answer == nil || answer.Done {
			return true
		}
	}
	return false
}

// undo compensates the last step that is owed, or finishes.
func (in *Instance) undo(reason, cause string) Decision {
	for step := len(in.Rule.Steps) - 1; step >= 0; step-- {
		if in.Owes(step) {
			return Decision{Move: Move{SendCompensation, step, in.decided(SendCompensation, step) + 1}, Reason: reason, Cause: cause}
		}
	}
	// The attempt tells a later finish from the first, if the caller has reopened the saga in between.
	return Decision{Move: Move{Kind: FinishUndo, Attempt: in.decided(FinishUndo, 0)}, Reason: reason, Cause: cause}
}

func (in *Instance) afterCompensation(last Decision) (Decision, vclock.Stamp) {
	if !in.Owes(last.Step) {
		var cause string
		if done := in.success(SendCompensation, last.Step); done != nil {
			cause = done.ID
		}
		return in.undo("", cause), 0
	}
	inARow := 0
	for i := len(in.Decisions) - 1; i >= 0 && in.Decisions[i].Kind == last.Kind && in.Decisions[i].Step == last.Step; i-- {
		inARow++
	}
	step := in.Rule.Steps[last.Step]
	at, reason, cause := in.failure(last, "the compensation of "+step.Name)
	if inARow >= MaxAttempts {
		reason = fmt.Sprintf("%s, after %d attempts", reason, MaxAttempts)
		return Decision{Move: Move{Kind: GiveUp, Attempt: in.decided(GiveUp, 0) + 1}, Reason: reason, Cause: cause}, at
	}
	if failed := in.answerTo(last.Move); failed != nil {
		at = failed.Stamp
	}
	return Decision{Move: Move{SendCompensation, last.Step, last.Attempt + 1}, Reason: reason, Cause: cause}, at.Add(step.backoff(inARow))
}

// resume goes on after a retry, or when a late answer shows that the step which it gave up on is not owed.
func (in *Instance) resume() (Decision, vclock.Stamp, bool) {
	if in.Undo != nil {
		return in.undo(in.Undo.Reason, in.Undo.ID), 0, true
	}
	if n := len(in.Decisions); n > 1 && !in.Owes(in.Decisions[n-2].Step) {
		return in.undo("answered late", ""), 0, true
	}
	return Decision{}, 0, false
}
