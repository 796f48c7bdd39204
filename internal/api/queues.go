package api

import (
	"replicator/internal/api/requests"
	"replicator/internal/base/wire"
)

func (s *server) getQueues(x *exchange) error {
	q := requests.QueueQuery{Stream: x.query.text("stream"), Page: x.query.text("page"), Limit: x.query.limit()}
	if x.query.text("kind") != "" {
		q.Kind = x.query.choice("kind", wire.QueueKinds...)
	}
	if q.Stream != "" {
		if err := s.checkStream(x.Context(), q.Stream); err != nil {
			return err
		}
	}
	return s.answerAsLeader(x, func() (any, error) { return s.region.QueuePage(x.Context(), q) })
}

func (s *server) getStreams(x *exchange) error {
	prefix, page, limit := x.query.text("prefix"), x.query.text("page"), x.query.limit()
	return s.answerAsLeader(x, func() (any, error) { return s.region.Streams(x.Context(), prefix, page, limit) })
}

// answerAsLeader is for what depends on the links, sources and sinks, without which a stale stream would look fresh.
func (s *server) answerAsLeader(x *exchange, list func() (any, error)) error {
	if x.query.err != nil {
		return x.query.err
	}
	if s.region.Follows() {
		return s.forward(x)
	}
	page, err := list()
	if err != nil {
		return err
	}
	return s.answerEvents(x, page)
}

// addOwnFreshness adds to a limited token's status what it may know of queues and digests.
func addOwnFreshness(part *wire.Status, all wire.Status, sees func(stream string) bool) {
	part.MoreBehind = all.MoreBehind // only a follower has any here, counted by its leader for this caller
	for _, q := range all.Behind {
		if q, visible := wire.QueueSeenBy(q, sees); visible {
			part.Behind = append(part.Behind, q)
		}
	}
	for i, p := range all.Peers {
		part.Peers[i].Digest, part.Peers[i].DigestLagSeconds = p.Digest, p.DigestLagSeconds
	}
}
