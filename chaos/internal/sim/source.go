package sim

import (
	"context"

	"replicator/chaos/internal/checker"
	"replicator/internal/api/requests"
	"replicator/internal/base/wire"
	"replicator/internal/feed"
	"replicator/internal/feed/await"
)

// source shows a running node to the workload.
type source struct{ *node }

func (s source) Read(ctx context.Context, f checker.Feed, cursor string) ([][]byte, string, error) {
	if kept := s.archive[f]; kept != nil {
		if cursor != "" {
			return nil, cursor, nil
		}
		err := kept.catchUp(s.node, f)
		return kept.events, kept.cursor, err
	}
	page, err := s.region.Feeds.Read(ctx, feed.Query{Stream: f.Stream, Settled: f.Settled, Home: f.Home, Cursor: cursor})
	return page.Events, page.Cursor, err
}

func (s source) Status(context.Context) (wire.Status, error) { return s.region.Status(), nil }

func (s source) Digest(ctx context.Context) (wire.Digest, error) {
	return s.region.Digest(ctx, await.After{})
}

func (s source) Digests(ctx context.Context) (wire.Digests, error) {
	return s.region.Digests(ctx, await.After{})
}

func (s source) Keys(ctx context.Context, stream, page string) (wire.Keys, error) {
	return s.region.Keys(ctx, requests.KeyList{Stream: stream, Page: page})
}

func (s source) Windows(ctx context.Context, name, page string) (wire.Windows, error) {
	return s.region.Windows(ctx, requests.WindowList{Name: name, Page: page})
}

func (s source) Sagas(ctx context.Context, page string) (wire.Sagas, error) {
	return s.region.Sagas(ctx, requests.SagaList{Page: page})
}
