package client

import (
	"context"
	"encoding/json"
	"iter"
	"net/url"
	"time"
)

const (
	// computingWait is how long a region waits for a rule that is reading history.
	computingWait = 2 * time.Second
	// scanWait is how long a region may search its journal before it answers.
	scanWait = 5 * time.Minute
)

// WindowsQuery chooses a page of results. The zero value is the first page of all.
type WindowsQuery struct {
	// Key keeps only the keys whose first parts are these.
	Key []string
	// From and To keep only the windows that start at From or later, and before To. Zero is no bound.
	From, To time.Time
	// Page is the Next of the page before.
	Page string
	// Limit is the most results in a page; 0 means the server's default.
	Limit int
	// After, the cursor of a Receipt, makes the region first settle that publish.
	After string
	// Timeout bounds the wait for After; 0 means 10 s.
	Timeout time.Duration
}

// ExplainQuery names one result, and chooses a page of its events.
type ExplainQuery struct {
	// Key and Start are those of the WindowResult.
	Key   []string
	Start time.Time
	// Page is the Next of the page before.
	Page string
	// Limit is the most events in a page; 0 means the server's default.
	Limit int
	// After, the cursor of a Receipt, makes the region first settle that publish.
	After string
	// Timeout bounds the wait for After; 0 means 10 s.
	Timeout time.Duration
}

// Windows returns one page of a window rule's results. For a rule that is not
// in force, the error is an *Error with status 404.
func (c *Client) Windows(ctx context.Context, name string, q WindowsQuery) (Windows, error) {
	call := list(windowsPath(name), q.Page, q.Limit, q.After)
	call.setKey(q.Key)
	call.setTimeout(q.Timeout)
	call.wait += computingWait
	if !q.From.IsZero() {
		call.setTime("from", q.From)
	}
	if !q.To.IsZero() {
		call.setTime("to", q.To)
	}
	return do(ctx, c, call, func(page Windows) bool { return page.Results != nil })
}

// AllWindows yields every result that q selects, from q.Page on, and ends after
// an error. Each page shows the region as it is when that page is read.
func (c *Client) AllWindows(ctx context.Context, name string, q WindowsQuery) iter.Seq2[WindowResult, error] {
	return func(yield func(WindowResult, error) bool) {
		for q, more := q, true; more; more = q.Page != "" {
			page, err := c.Windows(ctx, name, q)
			if err != nil {
				yield(WindowResult{}, err)
				return
			}
			for _, result := range page.Results {
				if !yield(result, nil) {
					return
				}
			}
			q.Page = page.Next
		}
	}
}

// Explain returns one page of the settled events behind a result, and the sum of
// them all. If no such result has settled, the error is an *Error with status 404.
func (c *Client) Explain(ctx context.Context, name string, q ExplainQuery) (Explanation, error) {
	call := list(windowsPath(name)+"/explain", q.Page, q.Limit, q.After)
	call.setKey(q.Key)
	call.setTimeout(q.Timeout)
	call.wait += scanWait
	call.setTime("start", q.Start)
	return do(ctx, c, call, func(e Explanation) bool { return e.Events != nil && e.Result.State != "" })
}

func windowsPath(name string) string { return "/v1/windows/" + url.PathEscape(name) }

func (c *call) setKey(key []string) {
	// The key is always sent as a JSON array, since a single part may be empty or look like an array itself.
	if len(key) > 0 {
		array, _ := json.Marshal(key) // strings always encode
		c.query.Set("key", string(array))
	}
}
