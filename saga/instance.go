package saga

import (
	"errors"
	"fmt"

	"replicator/vclock"
)

// Instance is one run of a saga. Its methods check what they add to it. The fields are
// exported so that it can be stored, or built from a log of the caller's own.
type Instance struct {
	Rule *Rule
	// Decisions is what has been decided, oldest first.
	Decisions []Decision
	// Answers holds the first answer to each move, and any success after that, in the order in which they came.
	Answers []Answer
	// Undo is an abort or a retry that no decision has acted on yet.
	Undo *Request
	// Unrecorded lists commands that workers may have received although Decisions lacks them, as
	// after a restore from a backup. Each stands for its earlier attempts too, and is compensated like any other.
	Unrecorded []Move
	// Unheard lists the steps whose workers cannot be heard at present. Their compensations do not time out.
	Unheard []int
}

// Decision is a move, with why and when it was made.
type Decision struct {
	Move
	// Stamp is when it was recorded. Time-outs count from there.
	Stamp vclock.Stamp
	// Reason is for people. It is empty when the saga simply goes on.
	Reason string
	// Cause is the ID of the answer or request that led to it, if one did.
	Cause string
}

// Answer is a worker's reply to a command or a compensation, or the outcome of a claim.
type Answer struct {
	To Move
	// Done is true for a success. A failure promises that the attempt had no effect.
	Done bool
	// Final is set for a failure that is not to be tried again.
	Final bool
	// Reason is optional, and becomes the Reason of the decision that follows a failure.
	Reason string
	// Stamp is when it came, and is required. The pause before another attempt counts from there.
	Stamp vclock.Stamp
	// ID is optional, and becomes the Cause of the decision that follows.
	ID string
}

// Request asks that a saga be undone.
type Request struct {
	// Reason and ID are optional, and become the Reason and the Cause of the decision that follows.
	Reason, ID string
	// Force undoes a running saga whatever becomes of its claim.
	Force bool
}

// Start returns a new instance, or an error if the rule cannot be run. The rule must not be changed afterwards.
func Start(rule *Rule) (*Instance, error) {
	if err := rule.check(); err != nil {
		return nil, err
	}
	return &Instance{Rule: rule}, nil
}

// Record makes a decision at the time now. It fails unless d is the move that Next gives, and is due.
// now is the present, and never 0: the time-out counts from it.
func (in *Instance) Record(d Decision, now vclock.Stamp) error {
	next, due, pending := in.Next()
	switch {
	case !pending || d.Move != next.Move:
		return errors.New("saga: the decision is not the next one; call Next again")
	case now == 0:
		return errors.New("saga: Record needs the present time, such as vclock.StampOf(time.Now())")
	case now < due:
		return fmt.Errorf("saga: the decision is not due until %s", due)
	}
	d.Stamp = now
	in.Decisions = append(in.Decisions, d)
	in.Undo = nil
	return nil
}

// Answer takes a worker's answer. The first answer to a move counts, unless it is a failure
// and a success follows. It fails if the move was never sent, or the answer has no Stamp.
func (in *Instance) Answer(a Answer) error {
	if a.Stamp == 0 {
		return errors.New("saga: the answer needs a Stamp, such as vclock.StampOf(time.Now())")
	}
	if !a.To.Sends() || a.To.Attempt < 1 || a.To.Attempt > in.sent(a.To.Kind, a.To.Step) {
		return fmt.Errorf("saga: the answer is to %+v, which was never sent", a.To)
	}
	if earlier := in.answerTo(a.To); earlier == nil || a.Done && !earlier.Done {
		in.Answers = append(in.Answers, a)
	}
	return nil
}

// Abort has a running saga undone, or a completed one if the rule says so. It reports false, and does nothing,
// if the saga is in another state, has been aborted already, or has a claim that won.
// An abort that comes while a claim is undecided has an effect only if that loses.
func (in *Instance) Abort(r Request) bool {
	if claim, claimed := in.claim(); claimed && !r.Force && in.success(SendClaim, claim.Step) != nil {
		return false
	}
	if in.State() == Completed && in.Rule.UndoesCompleted() {
		return in.requestUndo(Completed, r)
	}
	return in.requestUndo(Running, r)
}

// Retry lets a stuck saga go on compensating. It reports false, and does nothing,
// if the saga is in another state or a retry is pending already.
func (in *Instance) Retry(r Request) bool { return in.requestUndo(Stuck, r) }

func (in *Instance) requestUndo(from State, r Request) bool {
	if in.State() != from || in.Undo != nil {
		return false
	}
	in.Undo = &r
	return true
}

// State returns where the instance stands after its last decision.
func (in *Instance) State() State { return in.last().Kind.State() }

// last returns the latest decision, or the zero one.
func (in *Instance) last() Decision {
	if len(in.Decisions) == 0 {
		return Decision{}
	}
	return in.Decisions[len(in.Decisions)-1]
}

// decided returns how many decisions of a kind have been made for a step.
func (in *Instance) decided(kind Kind, step int) (n int) {
	for i := range in.Decisions {
		if d := &in.Decisions[i]; d.Kind == kind && d.Step == step {
			n++
		}
	}
	return n
}

// sent is like decided, and also counts unrecorded attempts.
func (in *Instance) sent(kind Kind, step int) int {
	n := in.decided(kind, step)
	for _, m := range in.Unrecorded {
		if m.Kind == kind && m.Step == step {
			n = max(n, m.Attempt)
		}
	}
	return n
}

// claim returns the move that writes the claim, and whether it has been made.
func (in *Instance) claim() (Move, bool) {
	if in.Rule == nil {
		return Move{}, false
	}
	claim, claims := in.Rule.ClaimMove()
	return claim, claims && in.sent(SendClaim, claim.Step) > 0
}

// answerTo returns the answer that counts for a move, or nil: its first success, or else its first failure.
func (in *Instance) answerTo(m Move) (answer *Answer) {
	for i := range in.Answers {
		if a := &in.Answers[i]; a.To == m && (answer == nil || a.Done && !answer.Done) {
			answer = a
		}
	}
	return answer
}

// success returns the first success of any attempt of a step's command or compensation, or nil.
func (in *Instance) success(kind Kind, step int) *Answer {
	for i := range in.Answers {
		if a := &in.Answers[i]; a.Done && a.To.Kind == kind && a.To.Step == step {
			return a
		}
	}
	return nil
}
