package client

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
)

// maxConsumerTypes is the most bytes of types, with their commas, that a region keeps for a consumer.
const maxConsumerTypes = 4 << 10

type position struct {
	Cursor string `json:"cursor"`
}

func (p position) complete() bool { return p.Cursor != "" }

// SetConsumer stores a Page's cursor under the name q.Consumer. It is replicated to
// every region, where Query.Consumer starts from it. Pass the query that gave the
// page: events that its Types, Shard and Home leave out do not count as waiting.
func (c *Client) SetConsumer(ctx context.Context, stream string, q Query, cursor string) error {
	if q.Consumer == "" {
		return errors.New("the query has no Consumer; set it to the name under which to store the cursor")
	}
	_, err := do(ctx, c, q.commit(stream, cursor), position.complete)
	return err
}

func (q Query) commit(stream, cursor string) call {
	body, _ := json.Marshal(position{cursor}) // a string always encodes
	// A read may name more types than a consumer can store. The cursor is then stored without them, so events of every type count as waiting.
	if len(q.filter().Get("types")) > maxConsumerTypes {
		q.Types = nil
	}
	return call{method: http.MethodPut, path: consumerPath(stream, q.Consumer), query: q.filter(), contentType: "application/json", body: body}
}

// Consumer returns the cursor stored under a name, or an *Error with status 404.
func (c *Client) Consumer(ctx context.Context, stream, name string) (string, error) {
	p, err := do(ctx, c, call{method: http.MethodGet, path: consumerPath(stream, name)}, position.complete)
	return p.Cursor, err
}

// DeleteConsumer forgets a consumer in every region.
func (c *Client) DeleteConsumer(ctx context.Context, stream, name string) error {
	call := call{method: http.MethodDelete, path: consumerPath(stream, name)}
	return c.retry(ctx, call, func(server string) error {
		_, err := c.attempt(ctx, server, call)
		return err
	})
}

func consumerPath(stream, name string) string {
	return streamPath(stream) + "/consumers/" + url.PathEscape(name)
}
