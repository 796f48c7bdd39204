package requests

import (
	"cmp"
	"context"
	"encoding/base64"
	"slices"
	"strings"

	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/event"
	"replicator/internal/feed"
	"replicator/internal/feed/await"
	"replicator/internal/journal"
	"replicator/internal/workflow/sagaevent"
	"replicator/saga"
)

// SagaList asks for one page of instances: of all sagas and states, unless Name and State say which.
type SagaList struct {
	Name, State, Page string
	// Prefix is what the ids begin with.
	Prefix string
	Limit  int
	After  await.After
}

// Saga returns one instance with its timeline.
func (h *Handler) Saga(ctx context.Context, name, id string, after await.After) (wire.Saga, error) {
	s, _, err := h.findSaga(ctx, sagaevent.Ref{Saga: name, ID: id}, after)
	return s, err
}

func (h *Handler) findSaga(ctx context.Context, ref sagaevent.Ref, after await.After) (_ wire.Saga, episode int, err error) {
	if err := cmp.Or(feed.CheckName("saga", ref.Saga), h.Waiter.AwaitCursor(ctx, after, false)); err != nil {
		return wire.Saga{}, 0, err
	}
	s, episode, err := h.Workflow.Show(ref)
	if err != nil {
		return wire.Saga{}, 0, h.StopIfDamaged(err)
	} else if s == nil {
		return wire.Saga{}, 0, problem.New(problem.NotFound, "%s knows no saga %s %.200q: it has not started, has expired, or its home has not been heard from",
			h.Self.Region, ref.Saga, ref.ID)
	}
	return *s, episode, nil
}

var sagaStates = []saga.State{saga.Running, saga.Completed, saga.Compensating, saga.Compensated, saga.Stuck}

// Sagas returns one page of instances, of the sagas that the caller sees.
func (h *Handler) Sagas(ctx context.Context, q SagaList) (wire.Sagas, error) {
	page := wire.Sagas{Sagas: []wire.Saga{}}
	position, err := base64.RawURLEncoding.DecodeString(q.Page)
	name, id, found := strings.Cut(string(position), "/")
	if err != nil || !found && q.Page != "" {
		return page, errPage
	}
	if q.State != "" && !slices.Contains(sagaStates, saga.State(q.State)) {
		return page, problem.New(problem.Invalid, "`state` must be one of %v", sagaStates)
	}
	if err := cmp.Or(feed.CheckLimit(q.Limit), feed.CheckName("saga", cmp.Or(q.Name, "any")), h.Waiter.AwaitCursor(ctx, q.After, false)); err != nil {
		return page, err
	}
	names, err := h.Workflow.Names()
	if err != nil {
		return page, h.StopIfDamaged(err)
	}
	sees := h.visibilityOf(ctx)
	names = slices.DeleteFunc(names, func(name string) bool { return !sees(sagaevent.Stream(name)) })
	if q.Name != "" && !slices.Contains(names, q.Name) {
		return page, problem.New(problem.NotFound, "%s has no saga %s; it has %s", h.Self.Region, q.Name, cmp.Or(strings.Join(names, ", "), "none"))
	}
	next, size, full := &sagaevent.Ref{Saga: name, ID: id}, 0, false
	for next != nil && !full {
		next, err = h.someSagas(q, names, *next, func(s wire.Saga) bool {
			if _, seen := slices.BinarySearch(names, s.Saga); !seen {
				return true
			}
			full = len(page.Sagas) == cmp.Or(q.Limit, feed.DefaultLimit) || size >= feed.MaxPageBytes
			if !full {
				page.Sagas, size = append(page.Sagas, s), size+len(s.ID)
				for _, step := range s.Steps {
					size += 128 + len(step.Result)
				}
			}
			return !full
		})
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return page, h.StopIfDamaged(err)
		}
	}
	sees = h.visibilityOf(ctx) // the rules may have changed meanwhile
	page.Sagas = slices.DeleteFunc(page.Sagas, func(s wire.Saga) bool { return !sees(sagaevent.Stream(s.Saga)) })
	if next != nil {
		page.Next = base64.RawURLEncoding.EncodeToString([]byte(next.Saga + "/" + next.ID))
	}
	return page, nil
}

// someSagas is workflow.Driver.List for a query. Ids are in order only within a saga, so a prefix is sought in each of names in turn.
func (h *Handler) someSagas(q SagaList, names []string, from sagaevent.Ref, fn func(wire.Saga) bool) (*sagaevent.Ref, error) {
	if q.Prefix == "" || q.Name != "" {
		return h.Workflow.List(sagaevent.Ref{Saga: q.Name, ID: q.Prefix}, q.State, from, fn)
	}
	i, found := slices.BinarySearch(names, from.Saga)
	if i == len(names) {
		return nil, nil
	} else if !found {
		from = sagaevent.Ref{Saga: names[i]}
	}
	next, err := h.Workflow.List(sagaevent.Ref{Saga: names[i], ID: q.Prefix}, q.State, from, fn)
	if next == nil && i+1 < len(names) {
		next = &sagaevent.Ref{Saga: names[i+1]}
	}
	return next, err
}

// RetrySaga asks the home of a stuck instance to go on undoing it.
func (h *Handler) RetrySaga(ctx context.Context, name, id string, after await.After) (wire.Receipt, error) {
	ref, stream := sagaevent.Ref{Saga: name, ID: id}, sagaevent.Stream(name)
	s, episode, err := h.findSaga(ctx, ref, after)
	if err != nil {
		return wire.Receipt{}, err
	}
	if s.State != string(saga.Stuck) {
		return wire.Receipt{}, problem.New(problem.Conflict, "saga %s %q is %s; only a stuck one can be retried", name, id, s.State)
	}
	result, err := h.Writer.Publish(ctx, stream, []event.Event{event.View(ref.Retry(episode, s.Home))}, nil)
	cursor := journal.Cursor{Order: journal.Live, Stream: journal.StreamTag(stream), Clock: result.Held}
	return wire.Receipt{Accepted: result.Accepted, Duplicates: result.Duplicates, Cursor: cursor.String()}, err
}
