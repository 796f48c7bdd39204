package client

import (
	"context"
	"encoding/json"
	"time"
)

// RecentQuery chooses a page of a stream's latest events.
type RecentQuery struct {
	// Search keeps only events that have this text in their JSON, in any letter case.
	Search string
	// Page is the Next of an earlier answer.
	Page string
	// Limit is the most events in a page; 0 means the server's default.
	Limit int
	// After, the cursor of a Receipt, makes the region first catch up with that publish. For a derived stream it must have settled.
	After string
	// Timeout bounds the wait for After; 0 means the server's default.
	Timeout time.Duration
}

// RecentEvents is a page of events, newest first.
type RecentEvents struct {
	Events []json.RawMessage `json:"events"`
	// Next asks for older events. Only an empty one means the end: a page may be short, or even empty, and still have one.
	Next string `json:"next"`
}

// Recent reads a stream backwards from its end.
func (c *Client) Recent(ctx context.Context, stream string, q RecentQuery) (RecentEvents, error) {
	get := list(streamPath(stream)+"/recent", q.Page, q.Limit, q.After)
	setQuery(get.query, "search", q.Search)
	get.setTimeout(q.Timeout)
	return do(ctx, c, get, func(page RecentEvents) bool { return page.Events != nil })
}
