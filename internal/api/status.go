package api

import (
	"context"

	"replicator/internal/api/access"
	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/feed/await"
)

// maxBehind bounds the queues that a status lists.
const maxBehind = 20

type health struct {
	Status string `json:"status"`
}

func (s *server) getStatus(x *exchange) error {
	return x.answerStatus(s.status(x.Context()), s.visibility(x.Context()))
}

func (x *exchange) answerStatus(status wire.Status, sees func(stream string) bool) error {
	if !access.CallerOf(x.Context()).Unlimited() {
		all := status
		status = limitedStatus(all, sees)
		addOwnFreshness(&status, all, sees)
	}
	// The list is shortened only after filtering, or others' streams could crowd out a limited token's own.
	if more := len(status.Behind) - maxBehind; more > 0 {
		status.Behind, status.MoreBehind = status.Behind[:maxBehind], status.MoreBehind+more
	}
	status.Members, status.Peers = orEmpty(status.Members), orEmpty(status.Peers)
	status.WaitingFor, status.Alarms = orEmpty(status.WaitingFor), orEmpty(status.Alarms)
	status.Computing, status.Versions.Members = orEmpty(status.Computing), orEmpty(status.Versions.Members)
	status.Watermarks = orEmpty(status.Watermarks)
	for i, w := range status.Watermarks {
		status.Watermarks[i] = withLists(w)
	}
	return x.answer(status)
}

// orEmpty makes a list [] in JSON, and never null.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

func (s *server) getDigest(x *exchange) error {
	return s.answerAfter(x, func(ctx context.Context, after await.After) (any, error) {
		return s.region.Digest(ctx, after)
	})
}

func (s *server) getHealth(x *exchange) error { return x.answer(health{"ok"}) }

func (s *server) getReady(x *exchange) error {
	if s.stopping.Err() != nil {
		return errStopping
	}
	if err := s.region.Ready(); err != nil {
		return x.notReady(problem.New(problem.Unavailable, "not ready for publishes: %w", err))
	}
	return x.answer(health{"ready"})
}

// notReady keeps the reason, which may name regions, addresses and files, from those who could not read it in the status.
func (x *exchange) notReady(reason error) error {
	if access.CallerOf(x.Context()).Unlimited() {
		return reason
	}
	return problem.New(problem.Unavailable, "not ready for publishes; ask with a token without `streams` to learn why")
}
