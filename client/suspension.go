package client

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// The states of a Suspension.
const (
	SuspensionChanged   = "changed"
	SuspensionUnchanged = "unchanged"
	SuspensionDryRun    = "dry-run"
)

// Suspension answers a request to suspend a region, or to let it resume.
type Suspension struct {
	State  string `json:"state"`
	Region string `json:"region"`
	// Present and Away divide the members. In a dry run they are as they would be.
	Present  []string `json:"present"`
	Away     []string `json:"away"`
	Warnings []string `json:"warnings"`
}

// Absence is the latest time that a member was away, as far as a region has settled.
type Absence struct {
	Region string    `json:"region"`
	Since  time.Time `json:"since"`
	// Until is when all that it wrote meanwhile had settled. It is absent before that.
	Until *time.Time `json:"until,omitempty"`
	// Held is set while an operator's suspension keeps it away.
	Held bool `json:"held,omitempty"`
	// LateEvents counts its events that settled late. ChangedKeys counts the times that one of them changed
	// the value of a key, and ChangedResults the results that they revised.
	LateEvents     uint64 `json:"late_events"`
	ChangedKeys    uint64 `json:"changed_keys"`
	ChangedResults uint64 `json:"changed_results"`
}

// SuspendOptions adjusts SuspendRegion.
type SuspendOptions struct {
	// DryRun only says what would happen.
	DryRun bool
	// Timeout bounds the wait for a majority. The default is 10 s.
	Timeout time.Duration
}

// SuspendRegion has the other members settle without a region, until ResumeRegion. It goes on taking writes.
// If no majority would be left, the error is an *Error with status 409.
func (c *Client) SuspendRegion(ctx context.Context, region string, opts SuspendOptions) (Suspension, error) {
	request := suspensionCall(http.MethodPost, region, opts.Timeout)
	if opts.DryRun {
		request.query.Set("dry_run", "true")
	}
	return do(ctx, c, request, Suspension.isWhole)
}

// ResumeRegion ends a suspension. The region is readmitted once it has caught up.
func (c *Client) ResumeRegion(ctx context.Context, region string, opts ChangeOptions) (Suspension, error) {
	return do(ctx, c, suspensionCall(http.MethodDelete, region, opts.Timeout), Suspension.isWhole)
}

func suspensionCall(method, region string, timeout time.Duration) call {
	request := call{method: method, path: "/v1/members/" + url.PathEscape(region) + "/suspension", query: url.Values{}, wait: defaultTimeout}
	request.setTimeout(timeout)
	return request
}

func (s Suspension) isWhole() bool { return s.State != "" }
