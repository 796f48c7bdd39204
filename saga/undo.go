package saga

import (
	"fmt"
	"slices"

	"replicator/vclock"
)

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

// owed returns the steps to compensate, last first.
func (in *Instance) owed() (steps []int) {
	for step := len(in.Rule.Steps) - 1; step >= 0; step-- {
		if in.Owes(step) {
			steps = append(steps, step)
		}
	}
	return steps
}

// undo compensates the last step that is owed, or finishes.
func (in *Instance) undo(reason, cause string) Decision {
	if owed := in.owed(); len(owed) > 0 {
		return Decision{Move: in.compensation(owed[0]), Reason: reason, Cause: cause}
	}
	// The attempt tells a later finish from the first, if the saga has been reopened in between.
	return Decision{Move: Move{Kind: FinishUndo, Attempt: in.decided(FinishUndo, 0)}, Reason: reason, Cause: cause}
}

// compensation returns the next attempt to undo a step.
func (in *Instance) compensation(step int) Move {
	return Move{SendCompensation, step, in.decided(SendCompensation, step) + 1}
}

func (in *Instance) giveUp(reason, cause string) Decision {
	return Decision{Move: Move{Kind: GiveUp, Attempt: in.decided(GiveUp, 0) + 1}, Reason: reason, Cause: cause}
}

// compensate gives the next decision of a saga that is being undone: the earliest of those of the
// steps under way. It gives up on one only when no other can be tried.
func (in *Instance) compensate(last Decision) (d Decision, due vclock.Stamp, pending bool) {
	underWay := in.owed()
	if len(underWay) == 0 || !in.Rule.ParallelUndo && !in.Owes(last.Step) {
		var cause string
		if done := in.success(SendCompensation, last.Step); done != nil {
			cause = done.ID
		}
		return in.undo("", cause), 0, true
	}
	if !in.Rule.ParallelUndo {
		underWay = []int{last.Step}
	}
	for _, step := range underWay {
		next, at, possible := in.afterCompensation(step)
		sendsInstead := next.Sends() && !d.Sends()
		sooner := next.Kind == d.Kind && at < due
		if possible && (!pending || sendsInstead || sooner) {
			d, due, pending = next, at, true
		}
	}
	return d, due, pending
}

// afterCompensation gives the next decision for one step that is owed.
func (in *Instance) afterCompensation(index int) (Decision, vclock.Stamp, bool) {
	last, inARow := latestTries(in.Decisions, index)
	if inARow == 0 {
		return Decision{Move: in.compensation(index)}, 0, true
	}
	step, failed := in.Rule.Steps[index], in.answerTo(last.Move)
	at, reason, cause := in.failure(last, "the compensation of "+step.Name)
	switch {
	case failed == nil && slices.Contains(in.Unheard, index):
		return Decision{}, 0, false
	case failed != nil && failed.Final:
		return in.giveUp(reason+", and is not to be tried again", cause), 0, true
	case inARow >= MaxAttempts:
		return in.giveUp(fmt.Sprintf("%s, after %d attempts", reason, MaxAttempts), cause), at, true
	case failed != nil:
		at = failed.Stamp
	}
	return Decision{Move: in.compensation(index), Reason: reason, Cause: cause}, at.Add(step.backoff(inARow)), true
}

// latestTries returns the last of a step's compensations, and their number, since the saga last began or resumed its undoing.
func latestTries(decisions []Decision, step int) (last Decision, count int) {
	for _, d := range slices.Backward(decisions) {
		if d.Kind != SendCompensation {
			break
		}
		if d.Step != step {
			continue
		}
		if count == 0 {
			last = d
		}
		count++
	}
	return last, count
}

// freed reports whether late answers show that no step on which a stuck saga gave up is still owed.
func (in *Instance) freed() bool {
	before := in.Decisions[:len(in.Decisions)-1]
	if len(before) == 0 || before[len(before)-1].Kind != SendCompensation {
		return false
	}
	return !slices.ContainsFunc(in.owed(), func(step int) bool {
		last, inARow := latestTries(before, step)
		failed := in.answerTo(last.Move)
		return inARow >= MaxAttempts || failed != nil && failed.Final
	})
}

// reopen gives the decision that follows the end of undoing, if a step that had failed or timed out has succeeded after all.
func (in *Instance) reopen() (Decision, bool) {
	for index, step := range slices.Backward(in.Rule.Steps) {
		done := in.success(SendCommand, index)
		switch {
		case done == nil:
		case in.Owes(index):
			return in.undo(step.Name+" succeeded after all", done.ID), true
		case step.Compensation == "" && step.Claim != "" && !in.passed(index) && !in.gaveUpAfterFinishing():
			return in.giveUp(step.Name+" succeeded after the saga had begun to undo, and has no compensation", done.ID), true
		}
	}
	return Decision{}, false
}

// passed reports whether the saga went on from a step's success.
func (in *Instance) passed(step int) bool {
	return in.decided(SendCommand, step+1) > 0 || in.decided(Complete, 0) > 0
}

func (in *Instance) gaveUpAfterFinishing() bool {
	for i := 1; i < len(in.Decisions); i++ {
		if in.Decisions[i].Kind == GiveUp && in.Decisions[i-1].Kind == FinishUndo {
			return true
		}
	}
	return false
}
