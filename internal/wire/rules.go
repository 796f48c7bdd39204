package wire

// The states of a RulesChange.
const (
	RulesApplied   = "applied"
	RulesUnchanged = "unchanged"
	RulesPending   = "pending"
	RulesDryRun    = "dry-run"
)

// RulesChange answers a change of the rules.
type RulesChange struct {
	State string `json:"state"`
	// Version counts the changes that have taken effect in the region that answers.
	Version  uint64   `json:"version"`
	Changes  []string `json:"changes"`
	Warnings []string `json:"warnings"`
	// WaitingFor names the members that a pending change waits for.
	WaitingFor []string `json:"waiting_for"`
}

// Computation is a rule that is being computed over the retained history.
type Computation struct {
	// Rule is its place in the rules, such as "streams.orders".
	Rule string `json:"rule"`
	// Events counts what it has read so far, and Reached is the stamp of the last.
	Events  uint64 `json:"events"`
	Reached string `json:"reached"`
}
