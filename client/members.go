package client

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"time"
)

// Addition asks for a region to be added.
type Addition struct {
	Region string `json:"region"`
	// Addresses has the listen.link of each of its nodes.
	Addresses []string `json:"addresses"`
}

// Removal asks for regions to be removed.
type Removal struct {
	Regions []string `json:"regions"`
	// Heir takes over their home events and sagas. The default is the first survivor by name.
	Heir string `json:"heir,omitempty"`
	// Force goes on although the survivors are no majority.
	Force bool `json:"force,omitempty"`
	// DryRun only says what would happen.
	DryRun bool `json:"dry_run,omitempty"`
}

// The states of a MembersChange.
const (
	MembersChanged = "changed"
	// MembersPending means that the change is stored, and waits for other regions.
	MembersPending = "pending"
	MembersDryRun  = "dry-run"
)

// MembersChange answers the addition or removal of regions.
type MembersChange struct {
	State string `json:"state"`
	Epoch uint16 `json:"epoch"`
	// Members lists the current members or, in a dry run, those that there would be.
	Members []string `json:"members"`
	// WaitingFor names the regions that must still agree.
	WaitingFor []string        `json:"waiting_for"`
	Heir       string          `json:"heir,omitempty"`
	Removed    []RemovedRegion `json:"removed,omitempty"`
}

// RemovedRegion says how much of a removed region's history this region holds.
type RemovedRegion struct {
	Region    string     `json:"region"`
	Events    uint64     `json:"events"`
	LastHeard *time.Time `json:"last_heard,omitempty"`
}

// Rejoin answers the request that a node rejoin its mesh.
type Rejoin struct {
	Region string `json:"region"`
	// State is started or not-needed.
	State string `json:"state"`
	// Reason says why the node must rejoin, or why it need not.
	Reason string `json:"reason"`
}

// AddRegion makes a region a member. If the name is taken, also by an earlier
// attempt, the error is an *Error with status 409.
func (c *Client) AddRegion(ctx context.Context, a Addition, opts ChangeOptions) (MembersChange, error) {
	return c.changeMembers(ctx, "/v1/members", a, opts)
}

// RemoveRegions removes regions for good. If one is no member, or no longer, the
// error is an *Error with status 404.
func (c *Client) RemoveRegions(ctx context.Context, r Removal, opts ChangeOptions) (MembersChange, error) {
	return c.changeMembers(ctx, "/v1/members/removal", r, opts)
}

func (c *Client) changeMembers(ctx context.Context, path string, request any, opts ChangeOptions) (MembersChange, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return MembersChange{}, err
	}
	post := call{method: http.MethodPost, path: path, query: url.Values{}, contentType: "application/json", body: body, wait: defaultTimeout}
	post.setTimeout(opts.Timeout)
	return do(ctx, c, post, func(change MembersChange) bool { return change.State != "" })
}

// Rejoin has a node that was removed, wiped or rolled back become a member again, and
// leaves any other as it is. It returns at once; Status shows the progress. Use a
// Client for that node alone.
func (c *Client) Rejoin(ctx context.Context) (Rejoin, error) {
	return do(ctx, c, call{method: http.MethodPost, path: "/v1/rejoin", wait: defaultTimeout}, func(r Rejoin) bool { return r.State != "" })
}
