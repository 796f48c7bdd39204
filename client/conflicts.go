package client

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"

	"replicator/internal/wire"
)

type (
	// Conflict is a set of writes to one key that could not all stand.
	Conflict = wire.Conflict
	// Conflicts is one page of conflicts, oldest first.
	Conflicts = wire.Conflicts
	// Resolution decides an open conflict. Set one of its fields.
	Resolution = wire.Resolution
	// Resolved answers a Resolution.
	Resolved = wire.Resolved
)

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
		call.query.Set("state", wire.ConflictResolved)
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

// Digests returns the digest of each derived stream, by name, from the first region that answers.
func (c *Client) Digests(ctx context.Context) (map[string]Digest, error) {
	d, err := do(ctx, c, lookUp("/v1/digests", ""), func(d wire.Digests) bool { return d.Streams != nil })
	return d.Streams, err
}

func conflictPath(id string) string { return "/v1/conflicts/" + url.PathEscape(id) }
