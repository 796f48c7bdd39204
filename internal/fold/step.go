package fold

import (
	"replicator/internal/fold/derived"
	"replicator/internal/fold/task"
	"replicator/internal/mesh/membership"
	"replicator/internal/mesh/sources"
	"replicator/internal/mesh/versions"
	"replicator/internal/storage/store"
)

// Step is the fold at the place of one control record, as the function that applies the record sees
// it. It is valid only during that call.
type Step struct {
	*Progress
	State   *store.Store
	Derived *derived.Streams
	// Supports is the highest level that this program can compute.
	Supports versions.Level

	fold *Fold
}

// SetRoster changes the members. Watermarks wait for the new ones from here on, and no longer for the removed.
func (s Step) SetRoster(next *membership.Roster) error {
	before := s.Roster
	s.Roster = next
	if next.Epoch == before.Epoch {
		return nil
	}
	s.fold.advanceWatermarks(s.Progress)
	for _, j := range s.fold.jobs {
		if timed, ok := j.task.(task.Watermarked); ok {
			timed.Watermark().SetRegions(next.Members.Regions(), s.now)
		}
	}
	if len(s.Sources) > 0 {
		s.keepSources(s.Sources)
	}
	return s.fold.changeJobs(s.Progress, s.Rules.Rules)
}

// SetSources changes how far the members have read their brokers. The time up to here counts under the old table.
func (s Step) SetSources(next sources.Table) {
	s.fold.advanceWatermarks(s.Progress)
	s.keepSources(next)
}

func (s Step) keepSources(table sources.Table) {
	s.Sources = table.Among(s.Roster.Members)
	s.Sources.Save(s.State)
	for _, j := range s.fold.jobs {
		s.Limit(j.task)
	}
}

// SetVersions changes the versions. The tasks are made anew for new semantics.
func (s Step) SetVersions(next *versions.State) error {
	before := s.Versions
	s.Versions = next
	s.Versions.Save(s.State)
	if next.InForce.Semantics == before.InForce.Semantics {
		return nil
	}
	return s.fold.changeJobs(s.Progress, s.Rules.Rules)
}
