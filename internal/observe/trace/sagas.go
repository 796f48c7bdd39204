package trace

import (
	"cmp"
	"context"
	"slices"

	"github.com/tidwall/gjson"

	"replicator/internal/base/wire"
	"replicator/internal/workflow/sagaevent"
)

// instances returns those whose timelines may have the event.
func (t *trace) instances() (refs []sagaevent.Ref, err error) {
	if command, possible := sagaevent.Answered(&t.event); possible {
		ref, known, err := t.Sagas.Commanded(command)
		if err != nil {
			return nil, err
		} else if known {
			refs = append(refs, ref)
		}
	}
	if t.event.Subject() == nil {
		return refs, nil
	}
	names, err := t.Sagas.Names()
	for _, name := range names {
		if ref := (sagaevent.Ref{Saga: name, ID: string(t.event.Subject())}); !slices.Contains(refs, ref) {
			refs = append(refs, ref)
		}
	}
	return refs, err
}

func (t *trace) sagas(ctx context.Context) error {
	refs, err := t.instances()
	for _, ref := range refs {
		if !t.q.Sees(sagaevent.Stream(ref.Saga)) {
			continue
		}
		instance, _, err := t.Sagas.Show(ref)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if instance != nil {
			t.readTimeline(ref, instance)
		}
	}
	return err
}

func (t *trace) readTimeline(ref sagaevent.Ref, instance *wire.Saga) {
	var start wire.SagaEvent
	if i := slices.IndexFunc(instance.Timeline, func(line wire.SagaEvent) bool { return line.Time.Equal(instance.Started) }); i >= 0 {
		start = instance.Timeline[i]
	}
	from, _ := sagaevent.RefOf(&t.event)
	commanded := from == ref && sagaevent.IsCommand(&t.event)
	// The driver goes in live order, so it may have noted any of the twins.
	i := slices.IndexFunc(instance.Timeline, func(line wire.SagaEvent) bool {
		return line.ID == string(t.event.ID()) && line.Type == string(t.event.Type()) && (commanded ||
			slices.ContainsFunc(t.out.Copies, func(c wire.TraceCopy) bool { return c.Stamp.Equal(line.Time) && c.Origin == line.Region }))
	})
	out := wire.TraceSaga{Saga: ref.Saga, ID: ref.ID, State: instance.State}
	if t.q.Stream == sagaevent.Stream(ref.Saga) {
		data := gjson.ParseBytes(t.event.Data())
		out.Role, out.Step, out.Reason = wire.TraceDecided, data.Get("step").Str, data.Get("reason").Str
	} else if i < 0 {
		return
	} else {
		line := instance.Timeline[i]
		out.Role, out.Step, out.Reason = roleOf(line, start, commanded), line.Step, cmp.Or(line.Ignored, line.Reason)
	}
	t.out.Sagas = append(t.out.Sagas, out)
	if rule := t.progress.Rules.Sagas[ref.Saga]; rule != nil && rule.Type == start.Type && (commanded || out.Role == wire.TraceDecided) {
		t.addCause(wire.TraceLink{Stream: rule.Stream, ID: start.ID, Type: start.Type})
	}
}

func roleOf(line, start wire.SagaEvent, commanded bool) string {
	switch {
	case line.Ignored != "":
		return wire.TraceIgnored
	case commanded:
		return wire.TraceCommanded
	case line.Step != "":
		return wire.TraceAnswered
	case line.Type == start.Type:
		return wire.TraceStarted
	}
	return wire.TraceAborted
}

// readDecision adds a decision that the event led to, and the command that it sends.
func (t *trace) readDecision(saga string, raw []byte) {
	data, id := gjson.GetBytes(raw, "data"), string(t.event.ID())
	if data.Get("cause").Str != id && data.Get("start.id").Str != id || !slices.ContainsFunc(t.out.Sagas, func(s wire.TraceSaga) bool {
		return s.Saga == saga && s.ID == data.Get("id").Str && s.Role != wire.TraceIgnored
	}) {
		return
	}
	t.addEffect(linkTo(sagaevent.Stream(saga), raw))
	t.addCommand(saga, data)
}

func (t *trace) addCommand(saga string, decision gjson.Result) {
	rule, command := t.progress.Rules.Sagas[saga], decision.Get("command").Str
	if rule == nil {
		return
	}
	if claim := decision.Get("claim").Str; claim != "" {
		if link, found := t.lookUp(rule.Stream, claim); found {
			t.addEffect(link)
		}
	}
	if command == "" {
		return
	}
	for _, step := range rule.Steps {
		if step.Name == decision.Get("step").Str {
			if link, found := t.lookUp(step.Stream, command); found {
				t.addEffect(link)
			}
		}
	}
}
