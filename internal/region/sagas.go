package region

import (
	"cmp"
	"context"
	"encoding/base64"
	"slices"
	"strings"

	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/event"
	"replicator/internal/journal"
	"replicator/internal/workflow"
	"replicator/internal/workflow/sagaevent"
	"replicator/saga"
)

// Saga returns one instance with its timeline.
func (r *Region) Saga(ctx context.Context, name, id string, after After) (wire.Saga, error) {
	s, _, err := r.findSaga(ctx, sagaevent.Ref{Saga: name, ID: id}, after)
	return s, err
}

func (r *Region) findSaga(ctx context.Context, ref sagaevent.Ref, after After) (_ wire.Saga, episode int, err error) {
	if err := cmp.Or(checkName("saga", ref.Saga), r.await(ctx, after, false)); err != nil {
		return wire.Saga{}, 0, err
	}
	s, episode, err := r.sagas.Show(ref)
	if err != nil {
		return wire.Saga{}, 0, r.watch(err)
	} else if s == nil {
		return wire.Saga{}, 0, problem.New(problem.NotFound, "%s knows no saga %s %.200q: it has not started, has expired, or its home has not been heard from",
			r.dir.Self.Region, ref.Saga, ref.ID)
	}
	return *s, episode, nil
}

var sagaStates = []saga.State{saga.Running, saga.Completed, saga.Compensating, saga.Compensated, saga.Stuck}

// Sagas returns one page of instances, of the sagas that the caller sees.
func (r *Region) Sagas(ctx context.Context, q SagaList) (wire.Sagas, error) {
	page := wire.Sagas{Sagas: []wire.Saga{}}
	position, err := base64.RawURLEncoding.DecodeString(q.Page)
	name, id, found := strings.Cut(string(position), "/")
	if err != nil || !found && q.Page != "" {
		return page, errPage
	}
	if q.State != "" && !slices.Contains(sagaStates, saga.State(q.State)) {
		return page, problem.New(problem.Invalid, "`state` must be one of %v", sagaStates)
	}
	if err := cmp.Or(checkLimit(q.Limit), checkName("saga", cmp.Or(q.Name, "any")), r.await(ctx, q.After, false)); err != nil {
		return page, err
	}
	names, err := r.sagas.Names()
	if err != nil {
		return page, r.watch(err)
	}
	sees := r.visibilityOf(ctx)
	names = slices.DeleteFunc(names, func(name string) bool { return !sees(sagaevent.Stream(name)) })
	if q.Name != "" && !slices.Contains(names, q.Name) {
		return page, problem.New(problem.NotFound, "%s has no saga %s; it has %s", r.dir.Self.Region, q.Name, cmp.Or(strings.Join(names, ", "), "none"))
	}
	next, size, full := &sagaevent.Ref{Saga: name, ID: id}, 0, false
	for next != nil && !full {
		next, err = r.sagas.List(q.Name, q.State, *next, func(s wire.Saga) bool {
			if _, seen := slices.BinarySearch(names, s.Saga); !seen {
				return true
			}
			full = len(page.Sagas) == cmp.Or(q.Limit, DefaultLimit) || size >= MaxPageBytes
			if !full {
				page.Sagas, size = append(page.Sagas, s), size+len(s.ID)
				for _, step := range s.Steps {
					size += 128 + len(step.Result)
				}
			}
			return !full
		})
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return page, r.watch(err)
		}
	}
	sees = r.visibilityOf(ctx) // the rules may have changed meanwhile
	page.Sagas = slices.DeleteFunc(page.Sagas, func(s wire.Saga) bool { return !sees(sagaevent.Stream(s.Saga)) })
	if next != nil {
		page.Next = base64.RawURLEncoding.EncodeToString([]byte(next.Saga + "/" + next.ID))
	}
	return page, nil
}

// RetrySaga asks the home of a stuck instance to go on undoing it.
func (r *Region) RetrySaga(ctx context.Context, name, id string, after After) (wire.Receipt, error) {
	ref, stream := sagaevent.Ref{Saga: name, ID: id}, sagaevent.Stream(name)
	s, episode, err := r.findSaga(ctx, ref, after)
	if err != nil {
		return wire.Receipt{}, err
	}
	if s.State != string(saga.Stuck) {
		return wire.Receipt{}, problem.New(problem.Conflict, "saga %s %q is %s; only a stuck one can be retried", name, id, s.State)
	}
	result, err := r.writer.Publish(ctx, stream, []event.Event{event.View(ref.Retry(episode, s.Home))}, nil)
	cursor := journal.Cursor{Order: journal.Live, Stream: journal.StreamTag(stream), Clock: result.Held}
	return wire.Receipt{Accepted: result.Accepted, Duplicates: result.Duplicates, Cursor: cursor.String()}, err
}

func (r *Region) publishForSagas(stream string, events []event.Event) workflow.Pending {
	wait := r.writer.Begin(stream, events)
	return func(ctx context.Context) (int, error) {
		result, err := wait(ctx)
		return result.Accepted, err
	}
}
