package sagaevent

import (
	"slices"

	"replicator/internal/base/reason"
	"replicator/internal/event"
	"replicator/internal/fold/derived"
	"replicator/internal/fold/task"
	"replicator/saga"
	"replicator/vclock"
)

// RuleName returns the name under which the fold knows a saga.
func RuleName(name string) string { return "sagas." + name }

// Task is the fold's small part in a saga: it reports the events that belong to
// no instance, and so to no timeline. It keeps no state, and reads no history.
type Task struct {
	task.Untimed
	Name string
	Rule *saga.Rule
	Out  *derived.Streams
}

// FromNow implements task.Forward.
func (*Task) FromNow() {}

// Reads implements task.Task.
func (t *Task) Reads() []string {
	streams := []string{t.Rule.Stream}
	for _, s := range t.Rule.Steps {
		streams = append(streams, s.Stream)
	}
	slices.Sort(streams)
	return slices.Compact(streams)
}

// Take implements task.Task.
func (t *Task) Take(in *task.Input) error {
	for i := range in.Changes {
		c := &in.Changes[i]
		if code := t.fault(in.Batch.Stream, &c.Event); code != "" && c.Op == task.Added {
			t.Out.Reject(derived.Rejected, t.Name, in.Batch.Stream, c.Event, c.At, code.With())
		}
	}
	return nil
}

func (t *Task) fault(stream string, e *event.Event) reason.Code {
	concerns := stream == t.Rule.Stream && (string(e.Type()) == t.Rule.Type || slices.Contains(t.Rule.AbortOn, string(e.Type())))
	if concerns && e.Subject() == nil {
		return reason.NoInstance
	}
	to, _, isAnswer := Answer(e)
	if !isAnswer || !slices.ContainsFunc(t.Rule.Steps, func(s saga.Step) bool { return s.Stream == stream && (s.Command == to || s.Compensation == to) }) {
		return ""
	}
	if _, known := Answered(e); !known {
		return reason.UnknownCommand
	}
	return ""
}

// Tidy implements task.Task.
func (*Task) Tidy(vclock.Stamp, vclock.Clock) error { return nil }

// Drop implements task.Task.
func (*Task) Drop(vclock.Stamp) error { return nil }
