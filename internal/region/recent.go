package region

import (
	"cmp"
	"context"
	"errors"

	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/feed/recent"
)

// maxSearch is the longest text that can be searched for, in bytes.
const maxSearch = 1024

// Await waits until the region holds, or has settled, what a cursor covers.
func (r *Region) Await(ctx context.Context, after After, settled bool) error {
	return r.await(ctx, after, settled)
}

// Recent returns one page of a stream's events, newest first.
func (r *Region) Recent(ctx context.Context, q recent.Query) (wire.Recent, error) {
	if len(q.Search) > maxSearch {
		return wire.Recent{}, problem.New(problem.Invalid, "`search` has %d bytes; give at most %d", len(q.Search), maxSearch)
	}
	if err := cmp.Or(checkLimit(q.Limit), checkName("stream", q.Stream), r.running()); err != nil {
		return wire.Recent{}, err
	}
	q.Limit, q.MaxBytes = cmp.Or(q.Limit, DefaultLimit), MaxPageBytes
	page, err := recent.Source{Journal: r.journal, Fold: r.fold}.Read(ctx, q)
	if errors.Is(err, recent.ErrPage) {
		return page, errPage
	}
	return page, r.watch(err)
}
