// Package wire holds the JSON of the API as the server sees it. What a user's program
// reads is declared in package client, and only named here; the rest is declared here.
package wire

import "replicator/client"

// The types that package client declares.
type (
	Addition        = client.Addition
	Alarm           = client.Alarm
	Change          = client.Change
	Changes         = client.Changes
	Computation     = client.Computation
	Conflict        = client.Conflict
	Conflicts       = client.Conflicts
	Difference      = client.Difference
	Digest          = client.Digest
	Explanation     = client.Explanation
	Key             = client.Key
	Keys            = client.Keys
	MemberVersions  = client.MemberVersions
	MemberWatermark = client.MemberWatermark
	MembersChange   = client.MembersChange
	Peer            = client.Peer
	Queue           = client.Queue
	Receipt         = client.Receipt
	Rejoin          = client.Rejoin
	Removal         = client.Removal
	RemovedRegion   = client.RemovedRegion
	Replay          = client.Replay
	ReplayTotals    = client.ReplayTotals
	ReplayedRule    = client.ReplayedRule
	Resolution      = client.Resolution
	Resolved        = client.Resolved
	RulesChange     = client.RulesChange
	Saga            = client.Saga
	SagaEvent       = client.SagaEvent
	SagaStep        = client.SagaStep
	Sagas           = client.Sagas
	Sink            = client.Sink
	Source          = client.Source
	Standby         = client.Standby
	Status          = client.Status
	Stranded        = client.Stranded
	Trace           = client.Trace
	TraceConflict   = client.TraceConflict
	TraceCopy       = client.TraceCopy
	TraceJoin       = client.TraceJoin
	TraceLink       = client.TraceLink
	TraceRegion     = client.TraceRegion
	TraceSaga       = client.TraceSaga
	TraceWindow     = client.TraceWindow
	Upgrade         = client.Upgrade
	Values          = client.Values
	Versions        = client.Versions
	Watermark       = client.Watermark
	WindowResult    = client.WindowResult
	Windows         = client.Windows
)

// The states that package client declares.
const (
	ConflictOpen     = client.ConflictOpen
	ConflictResolved = client.ConflictResolved
	MembersChanged   = client.MembersChanged
	MembersPending   = client.MembersPending
	MembersDryRun    = client.MembersDryRun
	RulesApplied     = client.RulesApplied
	RulesUnchanged   = client.RulesUnchanged
	RulesPending     = client.RulesPending
	RulesDryRun      = client.RulesDryRun
	UpgradeSwitched  = client.UpgradeSwitched
	UpgradeUnchanged = client.UpgradeUnchanged
	UpgradePending   = client.UpgradePending
	WindowOpen       = client.WindowOpen
	WindowClosed     = client.WindowClosed
	WindowSealed     = client.WindowSealed
	WindowWithdrawn  = client.WindowWithdrawn
)
