package saga

import (
	"errors"
	"fmt"
	"time"
)

// Rule says what a saga does. An instance keeps the one that it started under.
type Rule struct {
	// Stream and Type select the events that start an instance. The state machine reads
	// neither them nor AbortOn: they are for a caller that routes events.
	Stream, Type string
	// AbortOn lists the types in Stream that abort the instance of their subject.
	AbortOn []string
	Steps   []Step
	// ParallelUndo sends every compensation at once, and not each after the success of the one before.
	ParallelUndo bool
	// CompensateLateAbort lets an abort undo a saga that has completed, unless a step has a Claim.
	CompensateLateAbort bool
}

// Step is one command to a worker.
type Step struct {
	// Name is used in the reasons of decisions.
	Name string
	// Stream is where the caller sends the command. The state machine does not read it.
	Stream string
	// Command is the type of the message that does the step.
	Command string
	// Compensation undoes the command. It is empty if nothing has to, or can.
	Compensation string
	// Region is where the worker is, if not where the saga runs. The state machine does not read it.
	Region string
	// Timeout is how long one attempt waits for its answer. It must be positive.
	Timeout time.Duration
	// Retries is how often the command is sent again after a failure or a time-out.
	Retries int
	// Claim is the type of a message that must win against every abort before the command
	// is sent, as by being the first to settle on a key. At most one step has it.
	Claim string
}

func (r *Rule) check() error {
	if r == nil || len(r.Steps) == 0 {
		return errors.New("saga: the rule has no steps")
	}
	claim, _ := r.ClaimMove()
	for i, s := range r.Steps {
		switch {
		case s.Claim != "" && i != claim.Step:
			return fmt.Errorf("saga: step %d (%q) has a second Claim", i, s.Name)
		case s.Command == "":
			return fmt.Errorf("saga: step %d (%q) has no Command", i, s.Name)
		case s.Timeout <= 0:
			return fmt.Errorf("saga: step %d (%q) needs a positive Timeout", i, s.Name)
		case s.Retries < 0:
			return fmt.Errorf("saga: step %d (%q) has negative Retries", i, s.Name)
		}
	}
	return nil
}

func (r *Rule) hasStep(i int) bool { return r != nil && i >= 0 && i < len(r.Steps) }

// MaxAttempts is how often a compensation is sent before the saga is stuck.
const MaxAttempts = 10

// backoff is the pause after the n-th attempt in a row: 100 ms, doubling up to the step's time-out.
func (s Step) backoff(n int) time.Duration { return min(s.Timeout, 100*time.Millisecond<<min(n-1, 30)) }

// TypeOf returns the type of the message that a move sends, or "".
func (r *Rule) TypeOf(m Move) string {
	switch {
	case !r.hasStep(m.Step) || !m.Sends():
		return ""
	case m.Kind == SendCommand:
		return r.Steps[m.Step].Command
	case m.Kind == SendClaim:
		return r.Steps[m.Step].Claim
	}
	return r.Steps[m.Step].Compensation
}

// StreamOf returns the stream to which a move sends, or "". A claim goes to that of the start.
func (r *Rule) StreamOf(m Move) string {
	switch {
	case r.TypeOf(m) == "":
		return ""
	case m.Kind == SendClaim:
		return r.Stream
	}
	return r.Steps[m.Step].Stream
}

// ClaimMove returns the move that writes the rule's claim, if it has one.
func (r *Rule) ClaimMove() (Move, bool) {
	for i := range r.Steps {
		if r.Steps[i].Claim != "" {
			return Move{SendClaim, i, 1}, true
		}
	}
	return Move{}, false
}

// UndoesCompleted reports whether an abort undoes a saga that has completed.
func (r *Rule) UndoesCompleted() bool {
	_, claims := r.ClaimMove()
	return r.CompensateLateAbort && !claims
}
