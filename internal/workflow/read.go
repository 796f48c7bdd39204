package workflow

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/google/uuid"

	"replicator/internal/base/member"
	"replicator/internal/base/wire"
	"replicator/internal/event"
	"replicator/internal/storage/store"
	"replicator/internal/workflow/sagaevent"
	"replicator/internal/workflow/tracks"
	"replicator/saga"
)

const (
	// listAtOnce bounds the instances that a reader looks at while the driver waits.
	listAtOnce = 1024
	// timelineBytes is the size past which a timeline has no more of its answers' data.
	timelineBytes = 4 << 20
)

// Show returns an instance with its timeline, as of all that the journal holds.
// The number is its tracks.Instance.Episode.
func (d *Driver) Show(ref sagaevent.Ref) (_ *wire.Saga, episode int, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.catchUp(); err != nil {
		return nil, 0, err
	}
	in := d.load(ref)
	if !in.started() {
		return nil, 0, d.failure()
	}
	out := d.describe(ref, &in.Instance)
	sources := make([]string, len(in.Tracks))
	for i, t := range in.Tracks {
		sources[i], err = d.sourceOf(t)
		if err != nil {
			return nil, 0, err
		}
	}
	out.Timeline = timeline(ref, &in.Instance, sources)
	d.loadTimeline(ref, out.Timeline)
	return &out, in.Episode(), d.failure()
}

// loadTimeline gives the lines their data, as far as there is room.
func (d *Driver) loadTimeline(ref sagaevent.Ref, lines []wire.SagaEvent) {
	size := 0
	for i := range lines {
		line := &lines[i]
		if len(line.Data) > 0 && size >= timelineBytes {
			line.Data, line.DataOmitted = nil, true
		}
		line.Data = d.whole(ref, line.Data)
		size += len(line.Data)
	}
}

// sourceOf returns the source of a track's start, or "" if the journal no longer has that event.
func (d *Driver) sourceOf(t *tracks.Track) (string, error) {
	raw, err := d.opts.Journal.Event(t.Start)
	if raw == nil {
		return "", err
	}
	return string(event.View(raw).Source()), nil
}

// Names returns the sagas that this region has ever known, since instances outlive their rules.
func (d *Driver) Names() ([]string, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	err := d.catchUp()
	names := slices.Concat(slices.Collect(maps.Values(d.watched))...)
	slices.Sort(names)
	return slices.Compact(names), err
}

// List calls fn for some instances, from the given one on: those of within.Saga whose ids begin with
// within.ID, or any if within.Saga is empty. It returns the first that fn has not taken, or nil at the end.
func (d *Driver) List(within sagaevent.Ref, state string, from sagaevent.Ref, fn func(wire.Saga) bool) (next *sagaevent.Ref, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.catchUp(); err != nil {
		return nil, err
	}
	prefix := []byte{instanceKeys}
	if state == string(saga.Stuck) {
		prefix[0] = stuckKeys
	}
	start := appendRef(bytes.Clone(prefix), from)
	if within.Saga != "" {
		prefix = appendRef(prefix, within)
	}
	looked := 0
	d.store.Scan(slices.MaxFunc([][]byte{start, prefix}, bytes.Compare), store.PrefixEnd(prefix), func(key, _ []byte) bool {
		ref := readRef(key[1:])
		in := d.load(ref)
		wanted := in.started() && (state == "" || state == string(in.State()))
		looked++
		passed := looked <= listAtOnce
		if passed && wanted {
			passed = fn(d.describe(ref, &in.Instance))
		}
		if !passed {
			next = &ref
		}
		return passed
	})
	return next, d.failure()
}

func (d *Driver) describe(ref sagaevent.Ref, in *tracks.Instance) wire.Saga {
	leader := in.Leader()
	out := wire.Saga{
		Saga: ref.Saga, ID: ref.ID, State: string(in.State()), Reason: reasonOf(in), Home: d.roster.Owner(leader.Driver()).Region,
		Started: leader.Start.Stamp.Time(), Updated: max(leader.Start.Stamp, leader.Last().Stamp).Time(),
	}
	out.RetryPending = in.State() == saga.Stuck && slices.ContainsFunc(in.Notices, func(n tracks.Notice) bool {
		return n.Ignored == "" && n.Retries == in.Episode()
	})
	for i, step := range leader.Rule.Steps {
		s := wire.SagaStep{
			Name: step.Name, Region: cmp.Or(step.Region, out.Home), State: stepState(in, i),
			Attempts: in.Attempts(saga.SendCommand, i), Compensations: in.Attempts(saga.SendCompensation, i),
		}
		if done := in.Success(saga.SendCommand, i); done != nil {
			s.Result = d.whole(ref, done.Data)
		}
		out.Steps = append(out.Steps, s)
	}
	return out
}

func reasonOf(in *tracks.Instance) string {
	leader := in.Leader()
	if in.State() == saga.Stuck {
		return cmp.Or(in.Disagreement(), leader.Last().Reason)
	}
	if i := slices.IndexFunc(leader.Decisions, func(d tracks.Decision) bool { return d.Kind.State() != saga.Running && d.Reason != "" }); i >= 0 {
		return leader.Decisions[i].Reason
	}
	return ""
}

func stepState(in *tracks.Instance, step int) string {
	last := in.Leader().Last()
	attempts := in.Attempts(saga.SendCommand, step)
	// A region can hold the decision that followed a success, and not have matched the answer.
	passed := in.Attempts(saga.SendCommand, step+1) > 0 || last.Kind == saga.Complete
	switch compensations := in.Attempts(saga.SendCompensation, step); {
	case last.Kind == saga.SendClaim && last.Step == step:
		return "claiming"
	case attempts == 0 && in.Attempts(saga.SendClaim, step) > 0:
		return "failed"
	case attempts == 0:
		return "pending"
	case compensations > 0 && (in.Success(saga.SendCompensation, step) != nil || last.Kind == saga.FinishUndo):
		return "compensated"
	case compensations > 0:
		return "compensating"
	case passed || in.Success(saga.SendCommand, step) != nil:
		return "done"
	case last.Kind == saga.SendCommand:
		return "running"
	case in.Answer(saga.Move{Kind: saga.SendCommand, Step: step, Attempt: attempts}) != nil:
		return "failed"
	}
	return "unanswered"
}

func timeline(ref sagaevent.Ref, in *tracks.Instance, startSources []string) (lines []wire.SagaEvent) {
	for i, t := range in.Tracks {
		lines = append(lines, wire.SagaEvent{Time: t.Start.Stamp.Time(), Region: t.Driver().Region, Type: t.Rule.Type, ID: t.StartID, Source: startSources[i]})
		for _, d := range t.Decisions {
			by := member.Of(d.Dot.Origin)
			line := wire.SagaEvent{Time: d.Stamp.Time(), Region: by.Region, Type: sagaevent.TypeOf(d.Kind), ID: ref.DecisionID(t.Driver(), by, d.Move).String(), Reason: d.Reason}
			if d.Sends() {
				line.Type, line.ID, line.Step, line.Attempt = t.Rule.TypeOf(d.Move), ref.CommandID(d.Move).String(), t.Rule.Steps[d.Step].Name, d.Attempt
			}
			lines = append(lines, line)
		}
	}
	tooLate, why := in.IgnoredAbort()
	for i, n := range in.Notices {
		if n.Answers.Kind == saga.SendClaim {
			continue // only the home notes it, and the next decision tells it
		}
		line := wire.SagaEvent{Time: n.Stamp.Time(), Region: n.Region, Type: n.Type, ID: n.ID, Ignored: n.Ignored, Data: n.Data}
		if tooLate == &in.Notices[i] {
			line.Ignored = why
		}
		if rule, m := in.Leader().Rule, cmp.Or(n.Answers, n.Stranded); rule.TypeOf(m) != "" {
			line.Step, line.Attempt = rule.Steps[m.Step].Name, m.Attempt
		}
		lines = append(lines, line)
	}
	slices.SortStableFunc(lines, func(a, b wire.SagaEvent) int { return a.Time.Compare(b.Time) })
	return lines
}

// Commanded returns the instance that sent the command with the given id, if it is known.
func (d *Driver) Commanded(id uuid.UUID) (ref sagaevent.Ref, known bool, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.catchUp(); err != nil {
		return ref, false, err
	}
	ref, _, in := d.command(id)
	return ref, in != nil, d.failure()
}
