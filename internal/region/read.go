package region

import (
	"cmp"
	"context"
	"errors"

	"replicator/internal/consumers"
	"replicator/internal/feed"
	"replicator/internal/journal"
	"replicator/internal/problem"
	"replicator/vclock"
)

// Read returns one page of a stream.
func (r *Region) Read(ctx context.Context, q Read) (Page, error) {
	if err := checkRead(q); err != nil {
		return Page{}, err
	}
	if err := r.await(ctx, q.After, q.Settled); err != nil {
		return Page{}, err
	}
	start, fromOldest, err := r.startOf(q)
	if err != nil {
		return Page{}, err
	}
	page := feed.Page{
		Filter:    feed.Filter{Types: q.Types, Shard: q.Shard, Shards: q.Shards},
		MaxEvents: cmp.Or(q.Limit, DefaultLimit), MaxBytes: MaxPageBytes, EachCursor: q.EachCursor, Cursor: start,
	}
	if q.Home {
		page.Filter.Home = r.dir.Self.Region
	}
	var readErr error
	_, err = r.until(ctx, q.Wait, q.Settled, func() bool {
		readErr = r.feeds.Read(ctx, q.Stream, &page)
		for fromOldest && len(page.Events) == 0 && errors.Is(readErr, journal.ErrTrimmed) {
			page.Cursor.Clock = page.Cursor.Clock.Merge(r.feeds.Oldest())
			readErr = r.feeds.Read(ctx, q.Stream, &page)
		}
		return readErr != nil || len(page.Events) > 0
	})
	// A page that was overtaken by trimming is sound as far as it got.
	if trimmed := errors.Is(readErr, journal.ErrTrimmed); trimmed && len(page.Events) == 0 {
		return Page{}, problem.New(problem.Gone, "events of %s that follow the cursor have passed retention and been trimmed; read without a cursor to start at the oldest that is retained", q.Stream)
	} else if err = cmp.Or(err, readErr); err != nil && !trimmed {
		return Page{}, r.watch(err)
	}
	return Page{Events: page.Events, Cursor: page.Cursor.String(), Cursors: page.Cursors}, nil
}

func checkRead(q Read) error {
	switch {
	case q.Limit < 0 || q.Limit > MaxLimit:
		return problem.New(problem.Invalid, "`limit` must be from 1 to %d", MaxLimit)
	case q.Shard < 0 || q.Shards < 0 || q.Shard >= max(1, q.Shards):
		return problem.New(problem.Invalid, "`shard` must be I/N with I from 0 to N-1")
	}
	return checkName("stream", q.Stream)
}

// startOf returns the cursor that a read starts from.
func (r *Region) startOf(q Read) (start vclock.Cursor, fromOldest bool, err error) {
	order, text, parameter := vclock.Live, q.Cursor, "cursor"
	if q.Settled {
		order = vclock.Settled
	}
	if text == "" && q.Consumer != "" {
		parameter = "consumer"
		if text, _, err = r.lookUpConsumer(consumers.ID{Stream: q.Stream, Name: q.Consumer}); err != nil {
			return start, false, err
		}
	}
	if text == "" {
		return vclock.Cursor{Order: order, Stream: vclock.StreamTag(q.Stream), Clock: r.feeds.Oldest()}, true, nil
	}
	if start, err = r.parseStreamCursor(parameter, text, q.Stream); err == nil && start.Order != order {
		name := map[vclock.Order]string{vclock.Live: "live", vclock.Settled: "settled"}
		err = problem.New(problem.Invalid, "`%s` is a place in %s order, not in %s order; pass order=%s", parameter, name[start.Order], name[order], name[start.Order])
	}
	return start, false, err
}

func (r *Region) parseStreamCursor(parameter, text, stream string) (vclock.Cursor, error) {
	c, err := r.parseCursor(parameter, text)
	if err == nil && c.Stream != vclock.StreamTag(stream) {
		err = problem.New(problem.Invalid, "`%s` belongs to another stream than %s; each stream has its own cursors", parameter, stream)
	}
	return c, err
}
