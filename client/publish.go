package client

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

// Ack says where events must be on disk before a publish returns.
type Ack string

// The levels of acknowledgement.
const (
	AckLocal  Ack = "local"  // the region that took them; the default
	AckRemote Ack = "remote" // one more region
	AckAll    Ack = "all"    // every member
)

// Receipt answers a publish.
type Receipt struct {
	Accepted int `json:"accepted"`
	// Duplicates counts the events that were stored already, also by an earlier attempt of this call.
	Duplicates int `json:"duplicates"`
	// Differing counts the duplicates that differ from the stored event in type, subject, time or data.
	Differing int `json:"differing"`
	// FirstDiffering is the first of those, and says what differs.
	FirstDiffering *Report `json:"first_differing,omitempty"`
	// Uncompared counts the duplicates that may differ: the stored event has been trimmed, or lay beyond what one publish may read.
	Uncompared int `json:"uncompared,omitempty"`
	// Cursor makes a later call wait for this publish, in any region: see WithAfter and Query.After.
	Cursor string `json:"cursor"`
}

// A PublishOption makes a publish wait for something, or sets a condition on it.
type PublishOption func(*call)

// WithAck sets the level of acknowledgement. If it is not reached in time, the
// error is an *Error with status 504, and the events are stored all the same.
func WithAck(ack Ack) PublishOption {
	return func(c *call) { setQuery(c.query, "ack", string(ack)) }
}

// WithAfter orders the events after those of an earlier Receipt, from any
// region: the region first waits until it holds them. An empty cursor asks for nothing.
func WithAfter(cursor string) PublishOption {
	return func(c *call) { setQuery(c.query, "after", cursor) }
}

// WithPublishTimeout sets how long the region waits for WithAck and WithAfter; the default is 10 s.
func WithPublishTimeout(d time.Duration) PublishOption {
	return func(c *call) {
		c.query.Set("timeout", d.String())
		c.wait = d
	}
}

// Publish stores CloudEvents in structured JSON form, all of them or none, in
// the order given. After an error, publishing the same events again is safe.
func (c *Client) Publish(ctx context.Context, stream string, events []json.RawMessage, opts ...PublishOption) (Receipt, error) {
	for i, event := range events {
		// The events are concatenated into an array, where broken JSON could shift the boundaries between them.
		if !json.Valid(event) {
			return Receipt{}, fmt.Errorf("event %d of %d is not valid JSON; nothing was sent", i+1, len(events))
		}
	}
	return c.publish(ctx, stream, events, opts)
}

func (c *Client) publish(ctx context.Context, stream string, events []json.RawMessage, opts []PublishOption) (Receipt, error) {
	call := call{
		method: http.MethodPost, path: streamPath(stream) + "/events", query: url.Values{},
		contentType: "application/cloudevents-batch+json", body: jsonArray(events), wait: defaultTimeout,
	}
	for _, opt := range opts {
		opt(&call)
	}
	if ack := Ack(call.query.Get("ack")); !call.query.Has("after") && (ack == "" || ack == AckLocal) {
		call.wait = 0
	}
	return do(ctx, c, call, func(r Receipt) bool { return r.Accepted+r.Duplicates == len(events) })
}

func jsonArray(events []json.RawMessage) []byte {
	size := 2
	for _, event := range events {
		size += len(event) + 1
	}
	body := append(make([]byte, 0, size), '[')
	for i, event := range events {
		if i > 0 {
			body = append(body, ',')
		}
		body = append(body, event...)
	}
	return append(body, ']')
}
