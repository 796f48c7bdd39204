package feed

import (
	"cmp"
	"context"
	"errors"
	"time"

	"replicator/internal/base/problem"
	"replicator/internal/event"
	"replicator/internal/feed/await"
	"replicator/internal/fold/derived"
	"replicator/internal/journal"
	"replicator/internal/journal/consumers"
)

// The limits of a page, here and in every other list of the API.
const (
	DefaultLimit = 1000
	MaxLimit     = 10000
	// MaxPageBytes ends a page early. A page always holds at least one event.
	MaxPageBytes = 4 << 20
)

// Feeds reads the streams of one region. It is safe for concurrent use.
type Feeds struct {
	*await.Waiter
	Consumers *consumers.Table
	// StopIfDamaged sees each error of a read, and returns the one to report.
	StopIfDamaged func(error) error
}

// Query asks for one page of a stream.
type Query struct {
	Stream string
	// Cursor is where to start. Without one, the read starts at Consumer's
	// cursor, or else at the oldest event that is retained.
	Cursor   string
	Consumer string
	Settled  bool
	Types    []string
	// Shard selects part Shard of Shards, counted from 0. Zero Shards selects all.
	Shard, Shards int
	Home          bool
	// HomeOf narrows Home to what has been inherited from that region.
	HomeOf string
	Limit  int
	// Wait is how long to wait for an event when there is none.
	Wait  time.Duration
	After await.After
	// About, if set, selects the events of a sys. stream by the stream that they are about.
	About func(stream string) bool
	// EachCursor asks for Page.Cursors.
	EachCursor bool
}

// Page answers a Query.
type Page struct {
	// Events are JSON objects, each on one line.
	Events [][]byte
	// Cursor is where the next page starts.
	Cursor string
	// Cursors holds the cursor that follows each event.
	Cursors []string
}

// Read returns one page of a stream.
func (f *Feeds) Read(ctx context.Context, q Query) (Page, error) {
	if err := checkQuery(q); err != nil {
		return Page{}, err
	}
	q.Settled = q.Settled || derived.Is(q.Stream)
	if err := f.AwaitCursor(ctx, q.After, q.Settled); err != nil {
		return Page{}, err
	}
	start, fromOldest, err := f.startOf(q)
	if err != nil {
		return Page{}, err
	}
	page := PageBuilder{
		Filter:    Filter{Types: q.Types, Shard: q.Shard, Shards: q.Shards, About: q.About},
		MaxEvents: cmp.Or(q.Limit, DefaultLimit), MaxBytes: MaxPageBytes, EachCursor: q.EachCursor, Cursor: start,
	}
	if q.Home {
		page.Filter.Home = f.isHome
	}
	if q.HomeOf != "" {
		if err := f.checkHeir(q); err != nil {
			return Page{}, err
		}
		page.Filter.Home = f.inheritedFrom(q.HomeOf)
	}
	var readErr error
	_, err = f.UntilIn(ctx, journal.Query{Stream: q.Stream}, q.Wait, q.Settled, func() bool {
		readErr = f.source().Read(ctx, q.Stream, &page)
		for fromOldest && len(page.Events) == 0 && errors.Is(readErr, journal.ErrTrimmed) {
			readErr = f.source().SkipTrimmed(q.Stream, &page.Cursor)
			if readErr == nil {
				readErr = f.source().Read(ctx, q.Stream, &page)
			}
		}
		return readErr != nil || len(page.Events) > 0
	})
	trimmed := errors.Is(readErr, journal.ErrTrimmed)
	if trimmed && len(page.Events) == 0 {
		return Page{}, problem.New(problem.Gone, "events of %s that follow the cursor have passed retention and been trimmed; read without a cursor to start at the oldest that is retained", q.Stream)
	}
	// A page that was overtaken by trimming is sound as far as it got.
	if err := cmp.Or(err, readErr); err != nil && !trimmed {
		return Page{}, f.StopIfDamaged(err)
	}
	return Page{Events: page.Events, Cursor: page.Cursor.String(), Cursors: page.Cursors}, nil
}

func (f *Feeds) source() Source { return Source{Journal: f.Journal, Fold: f.Fold} }

func checkQuery(q Query) error {
	if q.Shard < 0 || q.Shards < 0 || q.Shard >= max(1, q.Shards) {
		return problem.New(problem.Invalid, "`shard` must be I/N with I from 0 to N-1")
	}
	return cmp.Or(CheckLimit(q.Limit), CheckName("stream", q.Stream))
}

// CheckLimit refuses the limit of a page as a bad request. Zero stands for the default.
func CheckLimit(limit int) error {
	if limit < 0 || limit > MaxLimit {
		return problem.New(problem.Invalid, "`limit` must be from 1 to %d", MaxLimit)
	}
	return nil
}

// startOf returns the cursor that a read starts from.
func (f *Feeds) startOf(q Query) (start journal.Cursor, fromOldest bool, err error) {
	order, text, parameter := journal.Live, q.Cursor, "cursor"
	if derived.Is(q.Stream) {
		order = journal.Derived
	} else if q.Settled {
		order = journal.Settled
	}
	if text == "" && q.Consumer != "" {
		parameter = "consumer"
		text, _, err = f.Consumer(consumers.ID{Stream: q.Stream, Name: q.Consumer})
		if err != nil {
			return start, false, err
		}
	}
	if text == "" {
		start = journal.Cursor{Order: order, Stream: journal.StreamTag(q.Stream)}
		err = f.source().SkipTrimmed(q.Stream, &start)
		return start, true, f.StopIfDamaged(err)
	}
	start, err = f.ParseStreamCursor(parameter, text, q.Stream)
	if err == nil && start.Order != order {
		name := map[journal.Order]string{journal.Live: "live", journal.Settled: "settled"}
		err = problem.New(problem.Invalid, "`%s` is a place in %s order, not in %s order; pass order=%s", parameter, name[start.Order], name[order], name[start.Order])
	}
	return start, false, err
}

// CheckName refuses the name of a stream, a consumer or a rule as a bad request.
func CheckName(kind, name string) error {
	if err := event.CheckName(kind, name); err != nil {
		return problem.New(problem.Invalid, "%w", err)
	}
	return nil
}
