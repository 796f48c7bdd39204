// Package saga is the state machine of a saga: steps in order and, after a
// failure, their compensations in reverse order. Events go in, the next decision
// comes out, and the caller stores and sends it. It is pure: no I/O, wall clock
// or randomness.
package saga

import "time"

// Rule says what a saga does. An instance keeps the one that it started under.
type Rule struct {
	// Stream and Type select the events that start an instance.
	Stream, Type string
	// AbortOn lists the types in Stream that abort the instance of their subject.
	AbortOn []string
	Steps   []Step
}

// Step is one command to a worker.
type Step struct {
	Name, Stream, Command string
	// Compensation undoes the command. It is empty if nothing has to, or can.
	Compensation string
	// Region is where the worker is. Empty means the saga's home.
	Region  string
	Timeout time.Duration
	// Retries is how often the command is sent again after a failure or a time-out.
	Retries int
}

// MaxAttempts is how often a compensation is sent before the saga is stuck.
const MaxAttempts = 10

// backoff is the pause after the n-th attempt in a row: 100 ms, doubling up to the step's time-out.
func (s Step) backoff(n int) time.Duration { return min(s.Timeout, 100*time.Millisecond<<min(n-1, 30)) }

// Kind is what a driver can decide. The numbers are stored.
type Kind uint8

// The kinds. The first two send an event to a worker.
const (
	SendCommand Kind = iota + 1
	SendCompensation
	Complete
	FinishUndo
	GiveUp
)

// Move names a decision. Two drivers that decide alike make the same Move.
type Move struct {
	Kind Kind
	// Step is an index into the rule's steps.
	Step int
	// Attempt counts from 1: the sends of one kind for one step, or the times of giving up.
	Attempt int
}

// Sends reports whether the move sends an event to a worker.
func (m Move) Sends() bool { return m.Kind == SendCommand || m.Kind == SendCompensation }

// TypeOf returns the type of the event that a move sends, or "".
func (r *Rule) TypeOf(m Move) string {
	switch {
	case m.Step < 0 || m.Step >= len(r.Steps) || !m.Sends():
		return ""
	case m.Kind == SendCommand:
		return r.Steps[m.Step].Command
	}
	return r.Steps[m.Step].Compensation
}

// State is where an instance stands.
type State string

// The states.
const (
	Running      State = "running"
	Completed    State = "completed"
	Compensating State = "compensating"
	Compensated  State = "compensated"
	Stuck        State = "stuck"
)

// State returns the state that a decision of this kind leads to.
func (k Kind) State() State {
	switch k {
	case SendCompensation:
		return Compensating
	case Complete:
		return Completed
	case FinishUndo:
		return Compensated
	case GiveUp:
		return Stuck
	default:
		return Running
	}
}
