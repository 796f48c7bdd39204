package tracks

import (
	"replicator/saga"
	"replicator/vclock"
)

// Notice is an event that concerns an instance, and that no driver made.
type Notice struct {
	ID, Type, Region string
	Stamp            vclock.Stamp
	// Answers is the move that an answer is to. It is zero in other notices. The outcome
	// of a claim is an answer too: the event that the key has settled on, if any.
	Answers saga.Move
	Done    bool
	// Final is set for a failure that is not to be tried again.
	Final bool
	// Data is the JSON of an answer's data.
	Data []byte
	// Ignored says why the event changes nothing, if so.
	Ignored string
	// Aborts is set for one of the rule's AbortOn types.
	Aborts bool
	// Retries is set for a person's retry, to the Episode that it ends.
	Retries int
	// Stranded is a move of a removed driver whose decision is not part of the mesh's
	// history. Workers may have acted on it, so it counts as a second driver's does.
	Stranded saga.Move
}

// maxIgnored bounds the notices that an instance keeps only for its timeline.
const maxIgnored = 32

// Note records an event, and sets Ignored if it cannot change anything.
// It reports whether the instance has changed.
func (in *Instance) Note(n Notice) bool {
	if n.Ignored == "" {
		n.Ignored = in.whyIgnore(n)
	}
	// An answer that counts is never taken for a repeat. Anyone who can write to another
	// stream could have put an event with its id there, which was noted and ignored.
	counts := n.Answers.Sends() && n.Ignored == ""
	ignored := 0
	for _, o := range in.Notices {
		if !counts && o.ID == n.ID && o.Type == n.Type && o.Answers == n.Answers || n.Stranded.Kind != 0 && o.Stranded == n.Stranded {
			return false
		}
		if o.Ignored != "" {
			ignored++
		}
	}
	if n.Ignored != "" {
		n.Data = nil
		if ignored >= maxIgnored {
			return false
		}
	}
	in.Notices = append(in.Notices, n)
	return true
}

func (in *Instance) whyIgnore(n Notice) string {
	first := in.Answer(n.Answers)
	switch {
	case first != nil && first.Done && !n.Done:
		return "it contradicts the first answer"
	case first != nil && first.Done == n.Done:
		return "it repeats the first answer"
	case n.Aborts && in.State() == saga.Compensated:
		return "the saga had finished"
	case n.Aborts && in.abort() != nil:
		return "the saga was aborted already"
	}
	return ""
}

func (in *Instance) notice(match func(*Notice) bool) *Notice {
	for i := range in.Notices {
		if n := &in.Notices[i]; n.Ignored == "" && match(n) {
			return n
		}
	}
	return nil
}

// Answer returns the answer that counts for a move, or nil. A success outranks a failure.
func (in *Instance) Answer(to saga.Move) *Notice {
	if !to.Sends() {
		return nil
	}
	if done := in.notice(func(n *Notice) bool { return n.Answers == to && n.Done }); done != nil {
		return done
	}
	return in.notice(func(n *Notice) bool { return n.Answers == to })
}

// Success returns the first success of any attempt of a step's command or compensation, or nil.
func (in *Instance) Success(kind saga.Kind, step int) *Notice {
	return in.notice(func(n *Notice) bool { return n.Done && n.Answers.Kind == kind && n.Answers.Step == step })
}

func (in *Instance) retry(episode int) *Notice {
	return in.notice(func(n *Notice) bool { return n.Retries == episode })
}
