package region

import (
	"slices"

	"replicator/internal/base/member"
	"replicator/internal/base/problem"
	"replicator/internal/mesh/membership"
	"replicator/vclock"
)

// inheritedFrom selects the events whose home has passed through a removed member of that name to this region.
func (r *Region) inheritedFrom(region string) func(home string, at vclock.Stamp) bool {
	return func(home string, at vclock.Stamp) bool {
		roster, through := r.members.Expected(r.roster()), false
		m := roster.At(home, at)
		for roster.Removed(m) {
			through = through || m.Region == region
			m = roster.Tenures[slices.IndexFunc(roster.Tenures, func(t membership.Tenure) bool { return t.Member == m })].Heir
		}
		return through && m == member.Of(r.dir.Self)
	}
}

// checkHeir refuses a read of an inheritance that is not this region's, since an empty
// page would pass for a drained one.
func (r *Region) checkHeir(q Read) error {
	if !q.Home {
		return problem.New(problem.Invalid, "`home` narrows scope=home; pass that too")
	}
	roster, heir := r.members.Expected(r.roster()), ""
	for _, t := range roster.Tenures {
		if t.Region == q.HomeOf && t.Until != 0 {
			heir = roster.Owner(t.Member).Region
			if roster.Owner(t.Member) == member.Of(r.dir.Self) {
				return nil
			}
		}
	}
	if heir == "" {
		return problem.New(problem.Conflict, "%s has inherited nothing from %.64q, which has not been removed", r.Name(), q.HomeOf)
	}
	return problem.New(problem.Conflict, "the heir of %s is %s, not %s; read there", q.HomeOf, heir, r.Name())
}
