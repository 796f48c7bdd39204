package drill

import (
	"context"

	"replicator/chaos/internal/checker"
	"replicator/client"
	"replicator/internal/base/wire"
)

// source is a node's API as a workload.Source.
type source struct{ *client.Client }

func (s source) Read(ctx context.Context, feed checker.Feed, cursor string) ([][]byte, string, error) {
	page, err := s.Client.Read(ctx, feed.Stream, client.Query{Cursor: cursor, Settled: feed.Settled, Home: feed.Home, Limit: 5000})
	events := make([][]byte, len(page.Events))
	for i, event := range page.Events {
		events[i] = event
	}
	return events, page.Cursor, err
}

func (s source) Digests(ctx context.Context) (wire.Digests, error) {
	streams, err := s.Client.Digests(ctx)
	return wire.Digests{Streams: streams}, err
}

func (s source) Keys(ctx context.Context, stream, page string) (wire.Keys, error) {
	return s.Client.Keys(ctx, stream, client.KeysQuery{Page: page})
}

func (s source) Windows(ctx context.Context, name, page string) (wire.Windows, error) {
	return s.Client.Windows(ctx, name, client.WindowsQuery{Page: page})
}

func (s source) Sagas(ctx context.Context, page string) (wire.Sagas, error) {
	return s.Client.Sagas(ctx, client.SagasQuery{Page: page})
}
