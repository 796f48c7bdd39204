package wire

// The states of a Peer.
const (
	PeerUp         = "up"
	PeerCatchingUp = "catching-up"
	PeerDown       = "down"
)

// The values of a Peer's Digest.
const (
	DigestAgrees  = "agrees"
	DigestDiffers = "differs"
	// DigestUnknown is for a peer that cannot be heard, or has not been compared yet.
	DigestUnknown = "unknown"
)

// The states of a Source, a Sink or a Webhook.
const (
	// BridgeStarting has not reached its broker yet, or is on a node that does not lead.
	BridgeStarting   = "starting"
	BridgeUp         = "up"
	BridgeCatchingUp = "catching-up"
	BridgeDown       = "down"
	// BridgeWaiting is a source whose region takes no more.
	BridgeWaiting = "waiting"
	// BridgeBlocked is a sink whose next event cannot be sent, or a webhook that its region holds up.
	BridgeBlocked = "blocked"
)

// The kinds of Change.
const (
	ChangeRules            = "rules"
	ChangeRegionSuspended  = "region-suspended"
	ChangeRegionReadmitted = "region-readmitted"
	ChangeRegionAdded      = "region-added"
	ChangeRegionRemoved    = "region-removed"
	ChangeUpgrade          = "upgrade"
)

// The states of a Rejoin.
const (
	RejoinStarted   = "started"
	RejoinNotNeeded = "not-needed"
)

// The states of a Standby.
const (
	StandbyWaiting    = "waiting"
	StandbyRefused    = "refused"
	StandbyFetching   = "fetching"
	StandbyInstalling = "installing"
)

// How a rule or a result under the proposed rules differs from the present one.
const (
	Added   = "added"
	Removed = "removed"
	Changed = "changed"
)
