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

// The states of a Rejoin.
const (
	RejoinStarted   = "started"
	RejoinNotNeeded = "not-needed"
)

// Rejoin answers the request that a node rejoin its mesh.
type Rejoin struct {
	Region string `json:"region"`
	State  string `json:"state"`
	// Reason says why it must, or why it need not.
	Reason string `json:"reason"`
}

// The states of a Standby.
const (
	StandbyWaiting    = "waiting"
	StandbyRefused    = "refused"
	StandbyFetching   = "fetching"
	StandbyInstalling = "installing"
)

// Standby describes a node that serves nothing until it has a peer's snapshot.
type Standby struct {
	// Reason says why it needs one, and Detail what it does or waits for.
	Reason string `json:"reason"`
	State  string `json:"state"`
	Detail string `json:"detail"`
	// Rejoining is set once it has been told to replace its earlier member.
	Rejoining     bool  `json:"rejoining"`
	ReceivedBytes int64 `json:"received_bytes"`
	TotalBytes    int64 `json:"total_bytes"`
}
