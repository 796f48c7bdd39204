package sagaevent

import (
	"bytes"
	"cmp"

	"github.com/google/uuid"

	"replicator/internal/base/jsonout"
	"replicator/internal/event"
	"replicator/internal/fold/keyed"
	"replicator/internal/workflow/tracks"
	"replicator/saga"
)

// event begins an event of the instance. It has no time attribute, so that two drivers make equal commands.
func (r Ref) event(id uuid.UUID, eventType, home string) jsonout.Object {
	return make(jsonout.Object, 0, 512).Text("specversion", "1.0").Text("id", id.String()).Text("source", keyed.SagaSource+r.Saga).
		Text("type", eventType).Text("subject", r.ID).Text("homeregion", home)
}

// Data returns what commands carry of a start or an answer: its data, or an
// object with its data_base64, or nil.
func Data(e *event.Event) []byte {
	if data := e.Data(); data != nil {
		return data
	}
	if encoded := e.Attribute("data_base64"); len(encoded) > 0 && encoded[0] == '"' {
		return jsonout.Object{}.Raw("data_base64", encoded).Close()
	}
	return nil
}

func orNull(data []byte) []byte {
	if len(data) == 0 {
		return []byte("null")
	}
	return data
}

// Command returns the event that the leader's move sends. home is the region that drives it now.
func (r Ref) Command(in *tracks.Instance, m saga.Move, home string) []byte {
	leader := in.Leader()
	step := leader.Rule.Steps[m.Step]
	if m.Kind == saga.SendClaim {
		data := jsonout.Object{}.Text("saga", r.Saga).Text("step", step.Name)
		return r.event(r.CommandID(m), step.Claim, home).Raw(keyed.ClaimAttribute, []byte("true")).Raw("data", data.Close()).Close()
	}
	var results jsonout.Object
	for i, s := range leader.Rule.Steps {
		// Another driver's command may have been answered by now, and must still equal this one.
		if m.Kind == saga.SendCommand && i == m.Step {
			break
		}
		if done := in.Success(saga.SendCommand, i); done != nil {
			results = results.Raw(s.Name, orNull(done.Data))
		}
	}
	data := jsonout.Object{}.Text("saga", r.Saga).Text("step", step.Name).Uint("attempt", uint64(m.Attempt)).
		Text("key", r.key(m.Kind, m.Step)).Raw("start", orNull(leader.Data)).Raw("results", results.Close())
	if won := in.Success(saga.SendClaim, m.Step); won != nil && m.Kind == saga.SendCommand {
		data = data.Raw("current", orNull(won.Data))
	}
	if m.Kind == saga.SendCompensation {
		undone := saga.Move{Kind: saga.SendCommand, Step: m.Step, Attempt: in.Attempts(saga.SendCommand, m.Step)}
		if done := in.Success(saga.SendCommand, m.Step); done != nil {
			undone = done.Answers
		}
		data = data.Text("command", r.CommandID(undone).String()).Text("command_key", r.key(saga.SendCommand, m.Step))
	}
	return r.event(r.CommandID(m), leader.Rule.TypeOf(m), cmp.Or(step.Region, home)).Raw("data", data.Close()).Close()
}

// RefOf returns the instance that an event says it comes from, if any.
func RefOf(e *event.Event) (Ref, bool) {
	name, ok := bytes.CutPrefix(e.Source(), []byte(keyed.SagaSource))
	if !ok {
		return Ref{}, false
	}
	return Ref{Saga: string(name), ID: string(e.Subject())}, true
}

// IsCommand reports whether a saga's driver made an event of a user's stream.
func IsCommand(e *event.Event) bool {
	if !bytes.HasPrefix(e.Source(), []byte(keyed.SagaSource)) {
		return false
	}
	return isCommandID(e.Identity())
}
