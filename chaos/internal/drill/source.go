package drill

import (
	"context"
	"encoding/json"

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

func (s source) Digest(ctx context.Context) (wire.Digest, error) {
	return toWire[wire.Digest](s.Client.Digest(ctx))
}

func (s source) Status(ctx context.Context) (wire.Status, error) {
	return toWire[wire.Status](s.Client.Status(ctx))
}

func (s source) Digests(ctx context.Context) (wire.Digests, error) {
	streams, err := toWire[map[string]wire.Digest](s.Client.Digests(ctx))
	return wire.Digests{Streams: streams}, err
}

func (s source) Keys(ctx context.Context, stream, page string) (wire.Keys, error) {
	return toWire[wire.Keys](s.Client.Keys(ctx, stream, client.KeysQuery{Page: page}))
}

func (s source) Windows(ctx context.Context, name, page string) (wire.Windows, error) {
	return toWire[wire.Windows](s.Client.Windows(ctx, name, client.WindowsQuery{Page: page}))
}

func (s source) Sagas(ctx context.Context, page string) (wire.Sagas, error) {
	return toWire[wire.Sagas](s.Client.Sagas(ctx, client.SagasQuery{Page: page}))
}

// toWire converts an answer of the client to the server's type for it, which the checker takes
// because the simulator has no client.
func toWire[T any](answer any, err error) (served T, _ error) {
	if err != nil {
		return served, err
	}
	text, err := json.Marshal(answer)
	if err != nil {
		return served, err
	}
	err = json.Unmarshal(text, &served)
	return served, err
}
