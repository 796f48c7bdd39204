package fold

import (
	"replicator/internal/fold/derived"
	"replicator/internal/fold/task"
	"replicator/internal/mesh/membership"
	"replicator/internal/mesh/sources"
	"replicator/internal/mesh/versions"
	"replicator/internal/storage/store"
	"replicator/vclock"
)

// Tx is the fold at the place of one control record, as the function that applies the record sees
// it. It is valid only during that call.
type Tx struct {
	*Progress
	// At is the record's log time.
	At      vclock.Stamp
	State   *store.Store
	Derived *derived.Streams
	// Supports is the highest level that this program can compute.
	Supports versions.Level

	fold *Fold
}

// SetRoster changes the members. Watermarks wait for the new ones from here on, and no longer for the removed.
func (tx Tx) SetRoster(next *membership.Roster) error {
	before := tx.Roster
	tx.Roster = next
	if next.Epoch == before.Epoch {
		return nil
	}
	tx.fold.advanceWatermarks(tx.Progress)
	for _, j := range tx.fold.jobs {
		if timed, ok := j.task.(task.Watermarked); ok {
			timed.Watermark().SetRegions(next.Members.Regions(), tx.now)
		}
	}
	if len(tx.Sources) > 0 {
		tx.keepSources(tx.Sources)
	}
	if err := tx.reviewPresence(); err != nil {
		return err
	}
	return tx.fold.changeJobs(tx.Progress, tx.Rules.Rules)
}

// SetSources changes how far the members have read their brokers. The time up to here counts under the old table.
func (tx Tx) SetSources(next sources.Table) {
	tx.fold.advanceWatermarks(tx.Progress)
	tx.keepSources(next)
}

func (tx Tx) keepSources(table sources.Table) {
	tx.Sources = table.Among(tx.Roster.Members)
	tx.Sources.Save(tx.State)
	for _, j := range tx.fold.jobs {
		tx.Limit(j.task)
	}
}

// SetVersions changes the versions. The tasks are made anew for new semantics.
func (tx Tx) SetVersions(next *versions.State) error {
	before := tx.Versions
	tx.Versions = next
	tx.Versions.Save(tx.State)
	tx.Derived.Semantics = next.InForce.Semantics
	if next.InForce.Semantics == before.InForce.Semantics {
		return nil
	}
	return tx.fold.changeJobs(tx.Progress, tx.Rules.Rules)
}
