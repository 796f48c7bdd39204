package client

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
)

type position struct {
	Cursor string `json:"cursor"`
}

func (p position) complete() bool { return p.Cursor != "" }

// SetConsumer stores a Page's cursor under a name. It is replicated to every
// region, where Query.Consumer starts from it.
func (c *Client) SetConsumer(ctx context.Context, stream, name, cursor string) error {
	body, err := json.Marshal(position{cursor})
	if err != nil {
		return err
	}
	_, err = do(ctx, c, call{method: http.MethodPut, path: consumerPath(stream, name), contentType: "application/json", body: body}, position.complete)
	return err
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
