package client

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"time"

	"replicator/internal/units"
	"replicator/internal/wire"
)

type (
	// MembersChange answers AddRegion and RemoveRegions. Its State is "changed",
	// "dry-run", or "pending" for one that is stored and waits for other regions.
	MembersChange = wire.MembersChange
	// Removal says which regions to remove, and how.
	Removal = wire.Removal
	// Rejoin answers Client.Rejoin. Its State is "started" or "not-needed".
	Rejoin = wire.Rejoin
	// Standby is the part of a Status that describes a node which waits for a snapshot.
	Standby = wire.Standby
)

// AddRegion makes a region a member, given the listen.link address of each of its
// nodes. It waits up to timeout (with 0, 10 s) for the members to agree. If the name
// is taken, also by an earlier attempt, the error is an *Error with status 409.
func (c *Client) AddRegion(ctx context.Context, name string, addresses []string, timeout time.Duration) (MembersChange, error) {
	return c.changeMembers(ctx, "/v1/members", wire.Addition{Region: name, Addresses: addresses}, timeout)
}

// RemoveRegions removes regions for good, and waits up to timeout (with 0, 10 s) for
// the survivors to agree. If one is no member, or no longer, the error is an *Error with status 404.
func (c *Client) RemoveRegions(ctx context.Context, r Removal, timeout time.Duration) (MembersChange, error) {
	return c.changeMembers(ctx, "/v1/members/removal", r, timeout)
}

func (c *Client) changeMembers(ctx context.Context, path string, request any, timeout time.Duration) (MembersChange, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return MembersChange{}, err
	}
	post := call{method: http.MethodPost, path: path, query: url.Values{}, contentType: "application/json", body: body, wait: defaultTimeout}
	if timeout > 0 {
		post.query.Set("timeout", units.FormatDuration(timeout))
		post.wait = timeout
	}
	return do(ctx, c, post, func(change MembersChange) bool { return change.State != "" })
}

// Rejoin has a node that was removed, wiped or rolled back become a member again, and
// leaves any other as it is. It returns at once; Status shows the progress. Use a
// Client for that node alone.
func (c *Client) Rejoin(ctx context.Context) (Rejoin, error) {
	return do(ctx, c, call{method: http.MethodPost, path: "/v1/rejoin", wait: defaultTimeout}, func(r Rejoin) bool { return r.State != "" })
}
