package client

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// GroupSettings makes or changes a group. A field that is left out stays as it is, or has its default in a new group.
type GroupSettings struct {
	// Types keeps only events of these types. An empty list that is not nil means every type.
	Types []string `json:"types,omitzero"`
	// Scope is all, or home for only the events whose home is the group's region.
	Scope string `json:"scope,omitempty"`
	// Order is live or settled, and cannot change.
	Order string `json:"order,omitempty"`
	// From is start or end: where a new group begins.
	From string `json:"from,omitempty"`
	// Lease is how long a worker has for an event, such as "10s", which is the default.
	Lease string `json:"lease,omitempty"`
	// MaxDeliveries is how often an event goes out before it becomes a dead letter; the default is 5.
	MaxDeliveries int `json:"max_deliveries,omitempty"`
	// DeadLetter is the stream that gets a copy of each dead letter; the default is sys.rejected.
	DeadLetter string `json:"dead_letter,omitempty"`
}

// Group shares a stream among the workers of one region.
type Group struct {
	Stream        string   `json:"stream"`
	Name          string   `json:"name"`
	Region        string   `json:"region"`
	Types         []string `json:"types"`
	Scope         string   `json:"scope"`
	Order         string   `json:"order"`
	Lease         string   `json:"lease"`
	MaxDeliveries int      `json:"max_deliveries"`
	DeadLetter    string   `json:"dead_letter"`
	// Unacknowledged counts the events that it has read ahead, of which Leased are with workers. More may wait in the stream.
	Unacknowledged int `json:"unacknowledged"`
	Leased         int `json:"leased"`
	// Gaps counts the times that it has lost events to retention.
	Gaps uint64 `json:"gaps"`
}

// Delivery is an event that is leased to one worker.
type Delivery struct {
	// Receipt names the lease.
	Receipt string `json:"receipt"`
	// Attempt counts from 1.
	Attempt int `json:"attempt"`
	// Alone is set if the event may be what kills its workers. Receive no more until it is settled.
	Alone bool            `json:"alone,omitempty"`
	Event json.RawMessage `json:"event"`
}

// Deliveries answers a receive.
type Deliveries struct {
	Deliveries []Delivery `json:"deliveries"`
}

// Expired has the receipts of a call that named no running lease. Nothing was done for those.
type Expired struct {
	Expired []string `json:"expired"`
}

// GroupRef names a group.
type GroupRef struct {
	Stream, Name string
	// Region, if set, has a server of any other region refuse with 421. A group belongs to one
	// region, so set it unless all of the client's servers are that region's.
	Region string
}

func (g GroupRef) path() string { return streamPath(g.Stream) + "/groups/" + segment(g.Name) }

func (g GroupRef) call(method, action string, body any) call {
	c := call{method: method, path: g.path() + action, query: url.Values{}}
	setQuery(c.query, "region", g.Region)
	if body != nil {
		c.contentType = "application/json"
		c.body, _ = json.Marshal(body) // the bodies hold only what always encodes
	}
	return c
}

func isGroup(g Group) bool           { return g.Name != "" }
func isDeliveries(d Deliveries) bool { return d.Deliveries != nil }
func isExpired(e Expired) bool       { return e.Expired != nil }

// SetGroup makes or changes a group in the region that answers.
func (c *Client) SetGroup(ctx context.Context, g GroupRef, s GroupSettings) (Group, error) {
	return do(ctx, c, g.put(s), isGroup)
}

func (g GroupRef) put(s GroupSettings) call {
	put := g.call(http.MethodPut, "", s)
	put.wait = defaultTimeout
	return put
}

// Group describes a group, or returns an *Error with status 404.
func (c *Client) Group(ctx context.Context, g GroupRef) (Group, error) {
	return do(ctx, c, g.call(http.MethodGet, "", nil), isGroup)
}

// DeleteGroup forgets a group, and what it has acknowledged.
func (c *Client) DeleteGroup(ctx context.Context, g GroupRef) error {
	_, err := do(ctx, c, g.call(http.MethodDelete, "", nil), func(struct{}) bool { return true })
	return err
}

// Receive leases up to limit events, or 100 if that is 0. If there is none, it waits for one up to wait.
// No two have the same subject, so they may be worked on at once.
func (c *Client) Receive(ctx context.Context, g GroupRef, limit int, wait time.Duration) ([]Delivery, error) {
	got, err := do(ctx, c, g.receive(limit, wait), isDeliveries)
	return got.Deliveries, err
}

func (g GroupRef) receive(limit int, wait time.Duration) call {
	receive := g.call(http.MethodPost, "/receive", nil)
	if limit != 0 {
		receive.query.Set("limit", strconv.Itoa(limit))
	}
	if wait > 0 {
		receive.query.Set("wait", wait.String())
		receive.wait = wait
	}
	return receive
}

type receiptsBody struct {
	Receipts []string `json:"receipts"`
	Delay    string   `json:"delay,omitempty"`
	Reason   string   `json:"reason,omitempty"`
}

// Ack ends deliveries for good. Like Nack and Extend, it returns the receipts whose leases had ended. Those events
// may go out again, unless it was an earlier attempt of this very call that ended them.
func (c *Client) Ack(ctx context.Context, g GroupRef, receipts ...string) (expired []string, err error) {
	return c.answerLeases(ctx, g, "/ack", receiptsBody{Receipts: receipts})
}

// Nack gives deliveries back, to go out again after a delay. After its last delivery, an event becomes a dead letter with the reason.
func (c *Client) Nack(ctx context.Context, g GroupRef, delay time.Duration, reason string, receipts ...string) (expired []string, err error) {
	return c.answerLeases(ctx, g, "/nack", receiptsBody{Receipts: receipts, Delay: delay.String(), Reason: reason})
}

// Extend has leases run for the group's Lease from now.
func (c *Client) Extend(ctx context.Context, g GroupRef, receipts ...string) (expired []string, err error) {
	return c.answerLeases(ctx, g, "/extend", receiptsBody{Receipts: receipts})
}

func (c *Client) answerLeases(ctx context.Context, g GroupRef, action string, body receiptsBody) ([]string, error) {
	if len(body.Receipts) == 0 {
		return nil, nil
	}
	answer, err := do(ctx, c, g.call(http.MethodPost, action, body), isExpired)
	return answer.Expired, err
}
