package sim

import (
	"context"
	"fmt"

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
		err := kept.catchUp(s.region, f)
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

// archived is all of one settled feed of one region. The checker judges whole
// feeds, so where retention is short they are read before it can trim them.
type archived struct {
	events [][]byte
	cursor string
}

func (a *archived) catchUp(r *requests.Handler, f checker.Feed) error {
	for {
		page, err := r.Feeds.Read(context.Background(), feed.Query{Stream: f.Stream, Settled: true, Home: f.Home, Cursor: a.cursor})
		if err != nil {
			return err
		}
		a.events, a.cursor = append(a.events, page.Events...), page.Cursor
		if len(page.Events) < feed.DefaultLimit {
			return nil
		}
	}
}

// settledFeeds lists what workload.Collect reads in settled order.
func (w *world) settledFeeds() []checker.Feed {
	feeds := []checker.Feed{{Stream: "sys.compensations", Settled: true, Home: true}}
	for _, stream := range append(w.load.Streams(), w.load.Derived()...) {
		feeds = append(feeds, checker.Feed{Stream: stream, Settled: true})
	}
	return feeds
}

// archiving makes the fold wait until what it settled in earlier rounds has been
// read. Only a checkpoint lets events go, and that comes at most once a round.
func (n *node) archiving(fold func() (bool, error)) func() (bool, error) {
	feeds, unread, readAt := n.w.settledFeeds(), true, n.w.now-1
	return func() (bool, error) {
		for i := 0; i < len(feeds) && unread && readAt < n.w.now; i++ {
			if n.archive[feeds[i]] == nil {
				n.archive[feeds[i]] = &archived{cursor: startOf(feeds[i])}
			}
			err := n.archive[feeds[i]].catchUp(n.region, feeds[i])
			if err != nil && injected(err) {
				return false, nil
			} else if err != nil {
				return false, fmt.Errorf("read %s as soon as it has settled: %w", feeds[i].Stream, err)
			}
		}
		if readAt < n.w.now {
			unread, readAt = false, n.w.now
		}
		worked, err := fold()
		unread = unread || worked
		return worked, err
	}
}
