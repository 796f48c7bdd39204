package client

import (
	"context"
	"encoding/json"
	"time"
)

// Key is the state of one key of a keyed stream.
type Key struct {
	Key string `json:"key"`
	// Value is the winning data, the merged fields, or the latest write of an open conflict.
	Value json.RawMessage `json:"value"`
	// Event is the write that won, or the latest.
	Event json.RawMessage `json:"event"`
	// Settled is true when no unsettled write to the key is held: no conflict can overturn Value, unless a region is Missing.
	Settled bool `json:"settled"`
	// Siblings are the writes of an open conflict.
	Siblings []json.RawMessage `json:"siblings"`
	// ETag is the quoted entity tag, which is the same in every region.
	ETag string `json:"etag"`
	// Missing names the regions that are away, and whose writes could still change the key.
	Missing []string `json:"missing,omitempty"`
}

// Keys is one page of a stream's keys, in byte order.
type Keys struct {
	Keys []Key `json:"keys"`
	// Next asks for the following page. It is empty on the last.
	Next string `json:"next"`
}

// KeyQuery says what a read of a key waits for. The zero value waits for
// nothing, and may give a provisional value.
type KeyQuery struct {
	// Settled waits until no conflict can overturn the value.
	Settled bool
	// After, the cursor of a Receipt, makes the region first catch up with that publish.
	After string
	// Timeout bounds the waiting; 0 means 10 s. Past it, the error is an *Error with status 504.
	Timeout time.Duration
}

// KeysQuery chooses a page of keys. The zero value is the first page of all.
type KeysQuery struct {
	// Prefix keeps only the keys that start with it.
	Prefix string
	// Page is the Next of the page before.
	Page string
	// Limit is the most keys in a page; 0 means the server's default.
	Limit int
	// After, the cursor of a Receipt, makes the region first catch up with that publish.
	After string
}

// Key reads one key of a keyed stream. If it is absent or deleted, the error is
// an *Error with status 404.
func (c *Client) Key(ctx context.Context, stream, key string, q KeyQuery) (Key, error) {
	call := lookUp(streamPath(stream)+"/keys/"+segment(key), q.After)
	timeout := defaultTimeout
	if q.Timeout > 0 {
		timeout = q.Timeout
		call.query.Set("timeout", q.Timeout.String())
	}
	if q.After != "" {
		call.wait = timeout
	}
	if q.Settled {
		call.query.Set("settled", "true")
		call.wait += timeout
	}
	return do(ctx, c, call, func(k Key) bool { return k.Key == key && k.ETag != "" })
}

// Keys returns one page of a keyed stream's keys, with their values.
func (c *Client) Keys(ctx context.Context, stream string, q KeysQuery) (Keys, error) {
	call := list(streamPath(stream)+"/keys", q.Page, q.Limit, q.After)
	setQuery(call.query, "prefix", q.Prefix)
	return do(ctx, c, call, func(page Keys) bool { return page.Keys != nil })
}

// WithIfMatch stores a write only if its key still has this ETag, as the region
// that answers sees it; "*" asks only that the key exist. Otherwise the error is
// an *Error with status 412. A concurrent write in another region is not
// prevented: the stream's policy decides between the two.
func WithIfMatch(etag string) PublishOption {
	return func(c *call) { c.setHeader("If-Match", etag) }
}

// WithIfAbsent is like WithIfMatch, for a key that must be absent or deleted.
func WithIfAbsent() PublishOption {
	return func(c *call) { c.setHeader("If-None-Match", "*") }
}
