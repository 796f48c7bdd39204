package client

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

// The states of a Conflict.
const (
	ConflictOpen     = "open"
	ConflictResolved = "resolved"
)

// Conflict is a set of concurrent writes to one key, of which only one can win.
type Conflict struct {
	ID     string    `json:"id"`
	Stream string    `json:"stream"`
	Key    string    `json:"key"`
	State  string    `json:"state"`
	Since  time.Time `json:"since"`
	// Events are the writes, in settled order.
	Events []json.RawMessage `json:"events"`
	// Winner and Reason are set once it is resolved. The reason is a policy's
	// name, "terminal" or "resolution".
	Winner json.RawMessage `json:"winner,omitempty"`
	Reason string          `json:"reason,omitempty"`
	// ResolvedBy names the token whose resolution closed it.
	ResolvedBy string `json:"resolved_by,omitempty"`
	// Later and Decisions are indexes into the Events of an open conflict. A later write knew of
	// the conflict when it was made. A decision is one that a write, or another decision, crossed.
	Later     []int `json:"later,omitempty"`
	Decisions []int `json:"decisions,omitempty"`
	// Pending is set while this region holds a decision that has yet to settle, be it a person's or that
	// of a changed policy. WaitingFor then names the members that keep it waiting.
	Pending    bool     `json:"pending,omitempty"`
	WaitingFor []string `json:"waiting_for,omitempty"`
	// CrossedBy is the id of a later conflict, between the Winner and a write that did not know of it.
	// A list leaves it out.
	CrossedBy string `json:"crossed_by,omitempty"`
	// Current is the key as this region has it now. It is absent in a list, and if the key is deleted
	// or its stream is no longer keyed.
	Current *Key `json:"current,omitempty"`
}

// Conflicts is one page of conflicts, oldest first.
type Conflicts struct {
	Conflicts []Conflict `json:"conflicts"`
	Next      string     `json:"next"`
}

// Resolution decides an open conflict, with one of its fields.
type Resolution struct {
	// Choose is the id of the event that wins.
	Choose string `json:"choose,omitempty"`
	// Source goes with Choose, where events of several sources have that id.
	Source string `json:"source,omitempty"`
	// Data is a new value, which beats all the events.
	Data json.RawMessage `json:"data,omitempty"`
	// Seen, if given, holds the ids of the events that the person has reviewed. The
	// decision is refused if the conflict has gained another event since.
	Seen []string `json:"seen,omitempty"`
	// SeenSources, if given, holds the source of each event in Seen.
	SeenSources []string `json:"seen_sources,omitempty"`
}

// Resolved answers a Resolution.
type Resolved struct {
	// Cursor can be passed as `after`.
	Cursor string `json:"cursor"`
	// Settled is false while the decision has yet to reach every member that is present.
	Settled bool `json:"settled"`
}

// ConflictsQuery chooses a page of conflicts. The zero value is the first page of the open ones.
type ConflictsQuery struct {
	// Resolved lists those that a policy or a person has decided, in place of the open ones.
	Resolved bool
	// Stream keeps only one stream's conflicts.
	Stream string
	// Page is the Next of the page before.
	Page string
	// Limit is the most conflicts in a page; 0 means the server's default.
	Limit int
	// After, the cursor of a Receipt or a Resolved, makes the region first settle that much.
	After string
}

// Conflicts returns one page of the review queue.
func (c *Client) Conflicts(ctx context.Context, q ConflictsQuery) (Conflicts, error) {
	call := list("/v1/conflicts", q.Page, q.Limit, q.After)
	setQuery(call.query, "stream", q.Stream)
	if q.Resolved {
		call.query.Set("state", ConflictResolved)
	}
	return do(ctx, c, call, func(page Conflicts) bool { return page.Conflicts != nil })
}

// Conflict returns one conflict, open or resolved, or an *Error with status 404.
func (c *Client) Conflict(ctx context.Context, id string) (Conflict, error) {
	return do(ctx, c, lookUp(conflictPath(id), ""), func(c Conflict) bool { return c.ID != "" })
}

// Resolve decides an open conflict, from any region. Repeating a decision is
// harmless. If the conflict was decided otherwise, the error is an *Error with status 409.
func (c *Client) Resolve(ctx context.Context, id string, r Resolution) (Resolved, error) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false) // the data is stored as it was given
	if err := encoder.Encode(r); err != nil {
		return Resolved{}, fmt.Errorf("encoding the resolution of %s: %w", id, err)
	}
	call := call{method: http.MethodPost, path: conflictPath(id) + "/resolution", contentType: "application/json", body: body.Bytes(), wait: defaultTimeout}
	return do(ctx, c, call, func(r Resolved) bool { return r.Cursor != "" })
}

func conflictPath(id string) string { return "/v1/conflicts/" + url.PathEscape(id) }
