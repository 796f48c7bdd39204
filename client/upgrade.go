package client

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"replicator/internal/units"
	"replicator/internal/wire"
)

type (
	// Versions is the format and the semantics that are in force, and what each member supports.
	Versions = wire.Versions
	// MemberVersions is the highest versions that a region has announced.
	MemberVersions = wire.MemberVersions
	// Upgrade is the outcome of FinalizeUpgrade.
	Upgrade = wire.Upgrade
)

// The states of an Upgrade.
const (
	// UpgradeSwitched means that the new versions are in force in the region that answered.
	UpgradeSwitched = wire.UpgradeSwitched
	// UpgradeUnchanged means that no member supports more than is in force.
	UpgradeUnchanged = wire.UpgradeUnchanged
	// UpgradePending means that the switch is stored, and takes effect once every region has it.
	UpgradePending = wire.UpgradePending
)

// FinalizeUpgrade switches the mesh to the highest versions that every member has
// announced, after which no older program can run in it. It waits up to timeout, or
// 10 s if that is zero, and may be repeated. If members lag, the error is an *Error
// with status 409 that names them.
func (c *Client) FinalizeUpgrade(ctx context.Context, timeout time.Duration) (Upgrade, error) {
	post := call{method: http.MethodPost, path: "/v1/upgrade/finalize", query: url.Values{}, wait: 10 * time.Second}
	if timeout > 0 {
		post.query.Set("timeout", units.FormatDuration(timeout))
		post.wait = timeout
	}
	return do(ctx, c, post, func(u Upgrade) bool { return u.State != "" })
}
