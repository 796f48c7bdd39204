package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"replicator/internal/wire"
)

type (
	// Replay is what other rules would have given over the retained history.
	Replay = wire.Replay
	// ReplayedRule compares the present and the proposed version of one rule.
	ReplayedRule = wire.ReplayedRule
	// ReplayTotals counts what one version of a rule read and gave.
	ReplayTotals = wire.ReplayTotals
	// Difference is one result that two versions of a rule disagree on.
	Difference = wire.Difference
)

// replayPatience is how long a region may work on a replay before it answers.
const replayPatience = 24 * time.Hour

// ReplayOptions changes what a replay waits for and lists.
type ReplayOptions struct {
	// After is the cursor of a publish that must have settled first.
	After string
	// Limit is the most differences to list for each rule; the default is 1000.
	Limit int
}

// Replay compares the results of a rules document, as ApplyRules takes it, with
// those of the rules in force, and changes nothing. It takes as long as the
// retained history takes to read. Ending ctx stops the region's work.
func (c *Client) Replay(ctx context.Context, document []byte, opts ReplayOptions) (Replay, error) {
	post := call{method: http.MethodPost, path: "/v1/replay", query: url.Values{}, contentType: "application/yaml", body: document, wait: replayPatience}
	if opts.After != "" {
		post.query.Set("after", opts.After)
	}
	if opts.Limit != 0 {
		post.query.Set("limit", strconv.Itoa(opts.Limit))
	}
	return do(ctx, c, post, func(r Replay) bool { return r.Rules != nil })
}
