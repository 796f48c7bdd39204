package saga

import (
	"cmp"

	"replicator/vclock"
)

// Next returns the next decision, and the stamp from which it is due unless an answer or a request
// comes first. That stamp is 0 if it is due at once. Next changes nothing.
//
// It reports false if no decision can come by waiting: the saga has ended, is stuck, has no rule,
// or waits for the outcome of its claim or for a worker that is Unheard.
func (in *Instance) Next() (d Decision, due vclock.Stamp, pending bool) {
	last := in.last()
	if !in.Rule.hasStep(last.Step) {
		return d, 0, false
	}
	switch state := last.Kind.State(); {
	case state == Running:
		return in.advance(last)
	case state == Compensating:
		return in.compensate(last)
	case state == Compensated:
		d, pending = in.reopen()
	case in.Undo != nil:
		d, pending = in.undo(in.Undo.Reason, in.Undo.ID), true
	case state == Stuck && in.freed():
		d, pending = in.undo("answered late", ""), true
	}
	return d, 0, pending
}

// advance gives the next decision of a running saga.
func (in *Instance) advance(last Decision) (Decision, vclock.Stamp, bool) {
	claim, claimed := in.claim()
	outcome := in.answerTo(claim)
	switch {
	case claimed && outcome != nil && !outcome.Done:
		return in.undo(cmp.Or(outcome.Reason, "the claim lost"), outcome.ID), 0, true
	case in.Undo != nil && (!claimed || in.Undo.Force):
		return in.undo(in.Undo.Reason, in.Undo.ID), 0, true
	case last.Kind == 0:
		return in.begin(0, ""), 0, true
	case last.Kind == SendClaim && outcome == nil:
		return Decision{}, 0, false
	case last.Kind == SendClaim:
		return Decision{Move: Move{SendCommand, last.Step, 1}, Cause: outcome.ID}, 0, true
	}
	d, due := in.afterCommand(last)
	return d, due, true
}

// begin gives a step's first decision, or completes the saga after its last step.
func (in *Instance) begin(step int, cause string) Decision {
	switch {
	case step == len(in.Rule.Steps):
		return Decision{Move: Move{Kind: Complete}, Cause: cause}
	case in.Rule.Steps[step].Claim != "":
		return Decision{Move: Move{SendClaim, step, 1}, Cause: cause}
	}
	return Decision{Move: Move{SendCommand, step, 1}, Cause: cause}
}

func (in *Instance) afterCommand(last Decision) (Decision, vclock.Stamp) {
	if done := in.success(SendCommand, last.Step); done != nil {
		return in.begin(last.Step+1, done.ID), 0
	}
	step, failed := in.Rule.Steps[last.Step], in.answerTo(last.Move)
	at, reason, cause := in.failure(last, step.Name)
	if last.Attempt > step.Retries || failed != nil && failed.Final {
		return in.undo(reason, cause), at
	}
	if failed != nil {
		at = failed.Stamp.Add(step.backoff(last.Attempt))
	}
	return Decision{Move: Move{SendCommand, last.Step, last.Attempt + 1}, Reason: reason, Cause: cause}, at
}

// failure says when and why a move without a success counts as failed: at once
// if it was answered so, and otherwise at its time-out.
func (in *Instance) failure(sent Decision, what string) (at vclock.Stamp, reason, cause string) {
	if failed := in.answerTo(sent.Move); failed != nil {
		return 0, cmp.Or(failed.Reason, what+" failed"), failed.ID
	}
	return sent.Stamp.Add(in.Rule.Steps[sent.Step].Timeout), what + " timed out", ""
}
