package feed

import (
	"replicator/internal/base/member"
	"replicator/internal/base/problem"
	"replicator/internal/mesh/membership"
	"replicator/vclock"
)

// inheritedFrom selects the events whose home has passed through a removed member of that name to this region.
func (f *Feeds) inheritedFrom(region string) func(home string, at vclock.Stamp) bool {
	return func(home string, at vclock.Stamp) bool {
		roster, through := f.ExpectedRoster(), false
		m := roster.At(home, at)
		for roster.Removed(m) {
			through = through || m.Region == region
			m = roster.Heir(m)
		}
		return through && m == member.Of(f.Self)
	}
}

// checkHeir refuses a read of an inheritance that is not this region's, since an empty
// page would pass for a drained one.
func (f *Feeds) checkHeir(q Query) error {
	if !q.Home {
		return problem.New(problem.Invalid, "`home` narrows scope=home; pass that too")
	}
	roster, heir := f.ExpectedRoster(), ""
	for _, t := range roster.Tenures {
		if t.Region == q.HomeOf && t.Until != 0 {
			heir = roster.Owner(t.Member).Region
			if roster.Owner(t.Member) == member.Of(f.Self) {
				return nil
			}
		}
	}
	if heir == "" {
		return problem.New(problem.Conflict, "%s has inherited nothing from %.64q, which has not been removed", f.Self.Region, q.HomeOf)
	}
	return problem.New(problem.Conflict, "the heir of %s is %s, not %s; read there", q.HomeOf, heir, f.Self.Region)
}

// isHome reports whether this region answers for what had the named home at a stamp.
func (f *Feeds) isHome(home string, at vclock.Stamp) bool {
	roster := f.ExpectedRoster()
	return roster.Owner(roster.At(home, at)) == member.Of(f.Self)
}

// Owner names the region that answers for what had the named home at a stamp.
func (f *Feeds) Owner(home string, at vclock.Stamp) string {
	roster := f.ExpectedRoster()
	return roster.Owner(roster.At(home, at)).Region
}

// ExpectedRoster counts the removals that are sure to settle, since an heir acts on them at once.
func (f *Feeds) ExpectedRoster() *membership.Roster {
	return f.Members.Expected(f.Fold.Progress().Roster)
}
