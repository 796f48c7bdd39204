package wire

import "time"

// The states of a MembersChange.
const (
	MembersChanged = "changed"
	MembersPending = "pending"
	MembersDryRun  = "dry-run"
)

// MembersChange answers the addition or removal of regions.
type MembersChange struct {
	State string `json:"state"`
	Epoch uint16 `json:"epoch"`
	// Members is as it stands or, in a dry run, as it would be.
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
