package voter

import (
	"slices"

	"replicator/internal/base/member"
	"replicator/internal/mesh/views"
	"replicator/vclock"
)

// A region that is restored from a backup may have voted since, and a member that it cannot reach may hold
// those votes. So it casts none until every member has confirmed something that it wrote afterwards.
// Nor may it go on confirming in a view that it may have ended: the members that are away from that
// view would not be missed. So it ends its part in such a view with a promise, before it takes any batch.

// MayTake is false while a restored region must not take the batches of others.
func (v *Voter) MayTake() bool { return !v.mustEndView.Load() }

// mayHaveForgotten reports whether the region must not vote yet.
func (v *Voter) mayHaveForgotten(held views.Held, ms views.Members) bool {
	next := vclock.Dot{Origin: v.opts.Self, Seq: v.opts.RestoredAt + 1}
	lacksNext := func(m member.Member) bool { return !held.Heads.OfMember(m).Has(next) }
	v.opts.Restored = v.opts.Restored && slices.ContainsFunc(ms.Survivors(), lacksNext)
	latest := held.Latest()
	v.mustEndView.Store(v.opts.Restored && len(latest.Away.Meet(ms.All)) > 0 && held.Anchoring(v.self, latest.Number))
	return v.opts.Restored
}
