package sagaevent

import (
	"slices"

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
	for i := range in.Events {
		if reason := t.fault(in.Batch.Stream, &in.Events[i]); reason != "" && !in.Dropped.Has(i) {
			t.Out.Reject(derived.Rejected, t.Name, in.Batch.Stream, in.Events[i], in.Batch.Place(i), reason)
		}
	}
	return nil
}

func (t *Task) fault(stream string, e *event.Event) string {
	concerns := stream == t.Rule.Stream && (string(e.Type()) == t.Rule.Type || slices.Contains(t.Rule.AbortOn, string(e.Type())))
	if concerns && e.Subject() == nil {
		return "the event has no subject, which is the id of the saga's instance"
	}
	to, _, isAnswer := Answer(e)
	if !isAnswer || !slices.ContainsFunc(t.Rule.Steps, func(s saga.Step) bool { return s.Stream == stream && (s.Command == to || s.Compensation == to) }) {
		return ""
	}
	if _, known := Answered(e); !known {
		return "the event answers no known command: its causationid must be the id of the command"
	}
	return ""
}

// Tidy implements task.Task.
func (*Task) Tidy(vclock.Stamp, vclock.Clock) error { return nil }

// Drop implements task.Task.
func (*Task) Drop(vclock.Stamp) error { return nil }
