package client

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"replicator/internal/wire"
)

type (
	// Saga is one instance, as far as a region has heard of it.
	Saga = wire.Saga
	// SagaStep is where one step of a Saga stands.
	SagaStep = wire.SagaStep
	// SagaEvent is one line of a Saga's timeline.
	SagaEvent = wire.SagaEvent
	// Sagas is one page of instances, by saga and id, without their timelines.
	Sagas = wire.Sagas
)

// SagasQuery chooses a page of instances. The zero value is the first page of all.
type SagasQuery struct {
	// Name keeps only one saga's instances.
	Name string
	// State keeps only those that are running, completed, compensating, compensated or stuck.
	State string
	// Page is the Next of the page before.
	Page string
	// Limit is the most instances in a page; 0 means the server's default.
	Limit int
	// After, the cursor of a Receipt, makes the region first catch up with that publish.
	After string
}

// Sagas returns one page of instances.
func (c *Client) Sagas(ctx context.Context, q SagasQuery) (Sagas, error) {
	path := "/v1/sagas"
	if q.Name != "" {
		path += "/" + url.PathEscape(q.Name)
	}
	call := list(path, q.Page, q.Limit, q.After)
	setQuery(call.query, "state", q.State)
	return do(ctx, c, call, func(page Sagas) bool { return page.Sagas != nil })
}

// Saga returns one instance with its timeline. If the region has not heard of
// it, the error is an *Error with status 404.
func (c *Client) Saga(ctx context.Context, name, id string) (Saga, error) {
	return do(ctx, c, lookUp(sagaPath(name, id), ""), func(s Saga) bool { return s.State != "" })
}

// RetrySaga lets a stuck instance go on undoing its steps, from any region. If
// it is not stuck, or no longer, the error is an *Error with status 409.
func (c *Client) RetrySaga(ctx context.Context, name, id string) (Receipt, error) {
	return do(ctx, c, call{method: http.MethodPost, path: sagaPath(name, id) + "/retry"}, func(r Receipt) bool { return r.Cursor != "" })
}

func sagaPath(name, id string) string {
	// A proxy would take the ids "." and ".." for steps in the path.
	return "/v1/sagas/" + url.PathEscape(name) + "/" + strings.ReplaceAll(url.PathEscape(id), ".", "%2E")
}
