package client

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"time"
)

// Saga is one instance, as far as a region has heard of it.
type Saga struct {
	Saga string `json:"saga"`
	ID   string `json:"id"`
	// State is running, completed, compensating, compensated or stuck.
	State string `json:"state"`
	// Reason says why it was aborted, or is stuck.
	Reason  string     `json:"reason,omitempty"`
	Home    string     `json:"home"`
	Started time.Time  `json:"started"`
	Updated time.Time  `json:"updated"`
	Steps   []SagaStep `json:"steps"`
	// RetryPending is set while a stuck instance has a retry that its home has not been heard to act on.
	RetryPending bool `json:"retry_pending,omitempty"`
	// Timeline is in order of time. A list leaves it out.
	Timeline []SagaEvent `json:"timeline,omitempty"`
}

// SagaStep is where one step stands.
type SagaStep struct {
	Name   string `json:"name"`
	Region string `json:"region"`
	// State is pending, claiming, running, done, failed, unanswered, compensating or compensated.
	State string `json:"state"`
	// Attempts counts the commands sent, and Compensations the compensations.
	Attempts      int `json:"attempts"`
	Compensations int `json:"compensations"`
	// Result is the data of the command's success.
	Result json.RawMessage `json:"result,omitempty"`
}

// SagaEvent is one line of a timeline.
type SagaEvent struct {
	Time   time.Time `json:"time"`
	Region string    `json:"region"`
	// Type is that of the start, command, compensation, answer or other event.
	Type string `json:"type"`
	ID   string `json:"id"`
	// Source is set for a start, while its event is retained.
	Source  string `json:"source,omitempty"`
	Step    string `json:"step,omitempty"`
	Attempt int    `json:"attempt,omitempty"`
	// Reason says why a decision was made, and Ignored why an event changed nothing.
	Reason  string          `json:"reason,omitempty"`
	Ignored string          `json:"ignored,omitempty"`
	Data    json.RawMessage `json:"data,omitempty"`
	// DataOmitted is set for an answer whose data is left out, since the earlier lines hold 4 MiB.
	DataOmitted bool `json:"data_omitted,omitempty"`
}

// Sagas is one page of instances, by saga and id.
type Sagas struct {
	Sagas []Saga `json:"sagas"`
	Next  string `json:"next"`
}

// SagasQuery chooses a page of instances. The zero value is the first page of all.
type SagasQuery struct {
	// Name keeps only one saga's instances.
	Name string
	// State keeps only those that are running, completed, compensating, compensated or stuck.
	State string
	// Prefix keeps only those whose id begins with it.
	Prefix string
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
	setQuery(call.query, "prefix", q.Prefix)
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
	return "/v1/sagas/" + url.PathEscape(name) + "/" + segment(id)
}
