// Package members changes who belongs to a mesh: it adds and removes regions, answers those that
// apply for a snapshot, and decides whether this region must rejoin. Package membership has the
// records that it writes and their meaning, and package admission the transfer.
package members

import (
	"sync"

	"replicator/internal/base/alarm"
	"replicator/internal/base/member"
	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/config"
	"replicator/internal/datadir"
	"replicator/internal/feed/await"
	"replicator/internal/links"
	"replicator/internal/links/peernet"
	"replicator/internal/links/voter"
	"replicator/internal/mesh/membership"
	"replicator/internal/mesh/versions"
	"replicator/internal/storage/disk"
)

// Options is what a Manager works with.
type Options struct {
	*await.Waiter
	Config   config.Region
	Founders []string
	Supports versions.Level
	Links    *links.Links
	Voter    *voter.Voter
	Network  *peernet.GRPC
	FS       disk.FS
	Random   func() uint64
	Alarms   *alarm.Board
	// Ready returns an error if the region cannot take writes.
	Ready    func() error
	Snapshot func() (*datadir.Snapshot, error)
	// Reopen stops the region, and has its node open the data directory again.
	Reopen func(cause error)
	// StopIfDamaged sees each error of the journal, and returns the one to report.
	StopIfDamaged func(error) error
}

// Manager is safe for concurrent use.
type Manager struct {
	Options
	// noting lets one caller at a time write the note of a rejoin.
	noting sync.Mutex
}

func (mg *Manager) roster() *membership.Roster { return mg.Fold.Progress().Roster }

func (mg *Manager) describeChange(state string, waitingFor []string) wire.MembersChange {
	roster := mg.roster()
	return wire.MembersChange{State: state, Epoch: roster.Epoch, Members: roster.Members.Regions(), WaitingFor: append([]string{}, waitingFor...)}
}

// CheckMember refuses in a region that knows of its own removal.
func (mg *Manager) CheckMember() error {
	if mg.Links.Dismissed() || mg.roster().Removed(member.Of(mg.Self)) {
		return problem.New(problem.Unavailable, "%s has been removed from its mesh; use another region, or run `region rejoin` here", mg.Self.Region)
	}
	return nil
}
