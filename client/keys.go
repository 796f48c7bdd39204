package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"replicator/internal/units"
	"replicator/internal/wire"
)

type (
	// Key is the state of one key of a keyed stream.
	Key = wire.Key
	// Keys is one page of a stream's keys, in byte order.
	Keys = wire.Keys
)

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
	// A proxy would take the keys "." and ".." for steps in the path.
	call := lookUp(streamPath(stream)+"/keys/"+strings.ReplaceAll(url.PathEscape(key), ".", "%2E"), q.After)
	patience := defaultTimeout
	if q.Timeout > 0 {
		patience = q.Timeout
		call.query.Set("timeout", units.FormatDuration(q.Timeout))
	}
	if q.After != "" {
		call.wait = patience
	}
	if q.Settled {
		call.query.Set("settled", "true")
		call.wait += patience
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

func (c *call) setHeader(name, value string) {
	if c.header == nil {
		c.header = http.Header{}
	}
	c.header.Set(name, value)
}

// lookUp returns a GET that first waits for a cursor, if there is one.
func lookUp(path, after string) call {
	c := call{method: http.MethodGet, path: path, query: url.Values{}}
	if after != "" {
		c.query.Set("after", after)
		c.wait = defaultTimeout
	}
	return c
}

func list(path, page string, limit int, after string) call {
	c := lookUp(path, after)
	setQuery(c.query, "page", page)
	if limit != 0 {
		c.query.Set("limit", strconv.Itoa(limit))
	}
	return c
}
