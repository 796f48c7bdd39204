package client

import (
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	followWait = 5 * time.Second
	// minEmptyPoll keeps Follow from spinning on a server that answers without waiting.
	minEmptyPoll = 50 * time.Millisecond
)

// Query chooses what to read from a stream. The zero value reads all of it, in
// live order, from the oldest retained event.
type Query struct {
	// Cursor continues after an earlier Page, from any region.
	Cursor string
	// Consumer starts at that consumer's stored cursor, unless Cursor is set.
	Consumer string
	// Settled reads in the order that all regions agree on.
	Settled bool
	// Types keeps only events of these types.
	Types []string
	// Shard, like "0/4", takes one of several parts of the stream, by subject.
	Shard string
	// Home keeps only events whose home is the region that answers, so use it
	// with the servers of one region only.
	Home bool
	// HomeOf, with Home, keeps only what the region has inherited from that removed one.
	HomeOf string
	// Limit is the most events in a page; 0 means the server's default.
	Limit int
	// Wait is how long the region waits for an event before it gives an empty page.
	Wait time.Duration
	// After, the cursor of a Receipt, makes the region first catch up with that publish.
	After string
}

// Page is a run of events, and the cursor that follows them.
type Page struct {
	// Events are as they were published, plus originregion, originseq and stamp.
	Events []json.RawMessage `json:"events"`
	Cursor string            `json:"cursor"`
}

// Read returns one page. An empty page means that the reader has reached the end.
func (c *Client) Read(ctx context.Context, stream string, q Query) (Page, error) {
	return do(ctx, c, q.call(stream), Page.complete)
}

// Follow yields the stream's pages as events arrive, never an empty one. It
// outlasts any outage, carrying its cursor to whichever region answers. It
// ends by yielding an error: that of ctx, or a refusal such as 410 for a
// cursor whose unread events were trimmed.
func (c *Client) Follow(ctx context.Context, stream string, q Query) iter.Seq2[Page, error] {
	if q.Wait <= 0 {
		q.Wait = followWait
	}
	return func(yield func(Page, error) bool) {
		for q := q; ; {
			began := time.Now()
			call := q.call(stream)
			call.forever = true
			page, err := do(ctx, c, call, Page.complete)
			if err == nil && len(page.Events) == 0 {
				err = sleep(ctx, minEmptyPoll-time.Since(began))
			}
			if err != nil {
				yield(Page{}, err)
				return
			}
			if len(page.Events) > 0 && !yield(page, nil) {
				return
			}
			q.Cursor, q.After = page.Cursor, ""
		}
	}
}

func (p Page) complete() bool { return p.Cursor != "" }

// filter has the parameters that a read and a consumer share.
func (q Query) filter() url.Values {
	query := url.Values{}
	setQuery(query, "types", strings.Join(q.Types, ","))
	setQuery(query, "shard", q.Shard)
	if q.Home {
		query.Set("scope", "home")
	}
	return query
}

func (q Query) call(stream string) call {
	query := q.filter()
	wait := max(0, q.Wait)
	setQuery(query, "cursor", q.Cursor)
	setQuery(query, "home", q.HomeOf)
	if q.Cursor == "" {
		setQuery(query, "consumer", q.Consumer)
	}
	if q.Settled {
		query.Set("order", "settled")
	}
	if q.Limit != 0 {
		query.Set("limit", strconv.Itoa(q.Limit))
	}
	if q.Wait > 0 {
		query.Set("wait", q.Wait.String())
	}
	if q.After != "" {
		query.Set("after", q.After)
		wait += defaultTimeout
	}
	return call{method: http.MethodGet, path: streamPath(stream) + "/events", query: query, wait: wait}
}
