package wire

// Versions is the format and the semantics that are in force, and what each member supports.
type Versions struct {
	Format    uint64 `json:"format"`
	Semantics uint64 `json:"semantics"`
	// Mixed is set while the members do not all support the same.
	Mixed   bool             `json:"mixed"`
	Members []MemberVersions `json:"members"`
}

// MemberVersions is the highest versions that a region has announced.
type MemberVersions struct {
	Region    string `json:"region"`
	Format    uint64 `json:"format"`
	Semantics uint64 `json:"semantics"`
}

// The states of an Upgrade.
const (
	UpgradeSwitched  = "switched"
	UpgradeUnchanged = "unchanged"
	UpgradePending   = "pending"
)

// Upgrade is the answer to a request to finalize one.
type Upgrade struct {
	State string `json:"state"`
	Versions
	// WaitingFor names the members that keep a pending switch from settling.
	WaitingFor []string `json:"waiting_for"`
}
