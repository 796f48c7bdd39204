package saga

import "strconv"

// Kind is what can be decided. The numbers never change, so they can be stored.
type Kind uint8

// The kinds.
const (
	// SendCommand sends a step's command to its worker.
	SendCommand Kind = iota + 1
	// SendCompensation sends a step's compensation to its worker.
	SendCompensation
	// Complete ends a saga whose steps have all succeeded.
	Complete
	// FinishUndo ends a saga that has nothing left to compensate.
	FinishUndo
	// GiveUp leaves a saga stuck.
	GiveUp
	// SendClaim writes a step's Claim. Its outcome is given as an Answer, which is Done if it won.
	SendClaim
)

// String returns the name of the kind's constant.
func (k Kind) String() string {
	if k < SendCommand || k > SendClaim {
		return "Kind(" + strconv.Itoa(int(k)) + ")"
	}
	return [...]string{"SendCommand", "SendCompensation", "Complete", "FinishUndo", "GiveUp", "SendClaim"}[k-SendCommand]
}

// Move names a decision within its instance, so it can serve to match an answer to its command.
type Move struct {
	Kind Kind
	// Step is an index into the rule's steps.
	Step int
	// Attempt counts from 1 the sends of one kind for one step, or the times of giving up.
	// For FinishUndo it counts from 0.
	Attempt int
}

// Sends reports whether the move sends something that will be answered.
func (m Move) Sends() bool {
	return m.Kind == SendCommand || m.Kind == SendCompensation || m.Kind == SendClaim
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
