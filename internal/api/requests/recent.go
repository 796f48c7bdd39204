package requests

import (
	"cmp"
	"context"
	"errors"

	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/feed"
	"replicator/internal/feed/recent"
)

// maxSearch is the longest text that can be searched for, in bytes.
const maxSearch = 1024

// Recent returns one page of a stream's events, newest first.
func (h *Handler) Recent(ctx context.Context, q recent.Query) (wire.Recent, error) {
	if len(q.Search) > maxSearch {
		return wire.Recent{}, problem.New(problem.Invalid, "`search` has %d bytes; give at most %d", len(q.Search), maxSearch)
	}
	if err := cmp.Or(feed.CheckLimit(q.Limit), feed.CheckName("stream", q.Stream), h.Waiter.Running()); err != nil {
		return wire.Recent{}, err
	}
	q.Limit, q.MaxBytes = cmp.Or(q.Limit, feed.DefaultLimit), feed.MaxPageBytes
	page, err := recent.Source{Journal: h.Journal, Fold: h.Fold}.Read(ctx, q)
	if errors.Is(err, recent.ErrPage) {
		return page, errPage
	}
	return page, h.StopIfDamaged(err)
}
