package client

import "context"

// Queues is a page of queues, by stream, kind and name.
type Queues struct {
	Queues []Queue `json:"queues"`
	Next   string  `json:"next"`
}

// QueuesQuery selects queues. An empty Stream or Kind selects all.
type QueuesQuery struct {
	Stream, Kind string
	// Page is the Next of an earlier answer.
	Page  string
	Limit int
}

// Queues returns a page of the places where events wait, as the region that answers measures them.
func (c *Client) Queues(ctx context.Context, q QueuesQuery) (Queues, error) {
	get := list("/v1/queues", q.Page, q.Limit, "")
	setQuery(get.query, "stream", q.Stream)
	setQuery(get.query, "kind", q.Kind)
	return do(ctx, c, get, func(page Queues) bool { return page.Queues != nil })
}
