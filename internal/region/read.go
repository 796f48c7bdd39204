package region

import (
	"cmp"
	"context"
	"errors"

	"replicator/internal/base/member"
	"replicator/internal/base/problem"
	"replicator/internal/feed"
	"replicator/internal/fold/derived"
	"replicator/internal/journal"
	"replicator/internal/journal/consumers"
	"replicator/vclock"
)

// Read returns one page of a stream.
func (r *Region) Read(ctx context.Context, q Read) (Page, error) {
	if err := checkRead(q); err != nil {
		return Page{}, err
	}
	q.Settled = q.Settled || derived.Is(q.Stream)
	if err := r.await(ctx, q.After, q.Settled); err != nil {
		return Page{}, err
	}
	start, fromOldest, err := r.startOf(q)
	if err != nil {
		return Page{}, err
	}
	page := feed.Page{
		Filter:    feed.Filter{Types: q.Types, Shard: q.Shard, Shards: q.Shards, About: q.About},
		MaxEvents: cmp.Or(q.Limit, DefaultLimit), MaxBytes: MaxPageBytes, EachCursor: q.EachCursor, Cursor: start,
	}
	if q.Home {
		page.Filter.Home = r.isHome
	}
	if q.HomeOf != "" {
		if err := r.checkHeir(q); err != nil {
			return Page{}, err
		}
		page.Filter.Home = r.inheritedFrom(q.HomeOf)
	}
	var readErr error
	_, err = r.untilIn(ctx, journal.Query{Stream: q.Stream}, q.Wait, q.Settled, func() bool {
		readErr = r.feeds.Read(ctx, q.Stream, &page)
		for fromOldest && len(page.Events) == 0 && errors.Is(readErr, journal.ErrTrimmed) {
			readErr = r.feeds.SkipTrimmed(q.Stream, &page.Cursor)
			if readErr == nil {
				readErr = r.feeds.Read(ctx, q.Stream, &page)
			}
		}
		return readErr != nil || len(page.Events) > 0
	})
	// A page that was overtaken by trimming is sound as far as it got.
	if trimmed := errors.Is(readErr, journal.ErrTrimmed); trimmed && len(page.Events) == 0 {
		return Page{}, problem.New(problem.Gone, "events of %s that follow the cursor have passed retention and been trimmed; read without a cursor to start at the oldest that is retained", q.Stream)
	} else {
		err = cmp.Or(err, readErr)
		if err != nil && !trimmed {
			return Page{}, r.watch(err)
		}
	}
	return Page{Events: page.Events, Cursor: page.Cursor.String(), Cursors: page.Cursors}, nil
}

// isHome reports whether this region answers for what had the named home at a stamp.
func (r *Region) isHome(home string, at vclock.Stamp) bool {
	roster := r.members.Expected(r.roster())
	return roster.Owner(roster.At(home, at)) == member.Of(r.dir.Self)
}

func checkRead(q Read) error {
	if q.Shard < 0 || q.Shards < 0 || q.Shard >= max(1, q.Shards) {
		return problem.New(problem.Invalid, "`shard` must be I/N with I from 0 to N-1")
	}
	return cmp.Or(checkLimit(q.Limit), checkName("stream", q.Stream))
}

func checkLimit(limit int) error {
	if limit < 0 || limit > MaxLimit {
		return problem.New(problem.Invalid, "`limit` must be from 1 to %d", MaxLimit)
	}
	return nil
}

// startOf returns the cursor that a read starts from.
func (r *Region) startOf(q Read) (start journal.Cursor, fromOldest bool, err error) {
	order, text, parameter := journal.Live, q.Cursor, "cursor"
	if derived.Is(q.Stream) {
		order = journal.Derived
	} else if q.Settled {
		order = journal.Settled
	}
	if text == "" && q.Consumer != "" {
		parameter = "consumer"
		text, _, err = r.lookUpConsumer(consumers.ID{Stream: q.Stream, Name: q.Consumer})
		if err != nil {
			return start, false, err
		}
	}
	if text == "" {
		start = journal.Cursor{Order: order, Stream: journal.StreamTag(q.Stream)}
		err = r.feeds.SkipTrimmed(q.Stream, &start)
		return start, true, r.watch(err)
	}
	start, err = r.parseStreamCursor(parameter, text, q.Stream)
	if err == nil && start.Order != order {
		name := map[journal.Order]string{journal.Live: "live", journal.Settled: "settled"}
		err = problem.New(problem.Invalid, "`%s` is a place in %s order, not in %s order; pass order=%s", parameter, name[start.Order], name[order], name[start.Order])
	}
	return start, false, err
}

func (r *Region) parseStreamCursor(parameter, text, stream string) (journal.Cursor, error) {
	c, err := r.parseCursor(parameter, text)
	if err == nil && (c.Stream != journal.StreamTag(stream) || derived.Is(stream) != (c.Order == journal.Derived)) {
		err = problem.New(problem.Invalid, "`%s` belongs to another stream than %s; each stream has its own cursors", parameter, stream)
	}
	return c, err
}
