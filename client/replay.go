package client

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// Replay is what other rules would have given over the retained history.
type Replay struct {
	// Version is that of the rules in force, which the other fields call "present".
	Version uint64 `json:"version"`
	// From and Until are the horizon and the log time between which events were read.
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
	// Changes lists every difference between the documents, replayed or not.
	Changes []string `json:"changes"`
	// Rules has the windows, joins and keyed streams that differ, by name.
	Rules []ReplayedRule `json:"rules"`
}

// ReplayedRule compares the present and the proposed version of one rule.
type ReplayedRule struct {
	// Rule is its place in the rules, such as "windows.usage".
	Rule string `json:"rule"`
	// Change is added, removed or changed.
	Change string `json:"change"`
	// Cut is set if its streams have had events before From, which neither version read.
	Cut      bool         `json:"cut"`
	Present  ReplayTotals `json:"present"`
	Proposed ReplayTotals `json:"proposed"`
	// Added, Removed and Changed count all results that differ, and Differences lists the first.
	Added       uint64       `json:"added"`
	Removed     uint64       `json:"removed"`
	Changed     uint64       `json:"changed"`
	Differences []Difference `json:"differences"`
}

// ReplayTotals counts what one version of a rule read and gave.
type ReplayTotals struct {
	Events uint64 `json:"events"`
	// Results counts windows, the events of a join, or keys.
	Results  uint64 `json:"results"`
	Late     uint64 `json:"late"`
	Rejected uint64 `json:"rejected"`
}

// Difference is one result that two versions of a rule disagree on.
type Difference struct {
	// Change is added, removed or changed.
	Change string   `json:"change"`
	Key    []string `json:"key"`
	// Start and End are a window's, and Type is that of a join's event.
	Start *time.Time `json:"start,omitempty"`
	End   *time.Time `json:"end,omitempty"`
	Type  string     `json:"type,omitempty"`
	// Present and Proposed are a window's values, the data of a join's event, or a
	// key's value. The version that lacks the result has none.
	Present  json.RawMessage `json:"present,omitempty"`
	Proposed json.RawMessage `json:"proposed,omitempty"`
}

// replayWait is how long a region may work on a replay before it answers.
const replayWait = 24 * time.Hour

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
	post := call{method: http.MethodPost, path: "/v1/replay", query: url.Values{}, contentType: "application/yaml", body: document, wait: replayWait}
	if opts.After != "" {
		post.query.Set("after", opts.After)
	}
	if opts.Limit != 0 {
		post.query.Set("limit", strconv.Itoa(opts.Limit))
	}
	return do(ctx, c, post, func(r Replay) bool { return r.Rules != nil })
}
