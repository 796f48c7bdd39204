package members

import (
	"cmp"
	"context"

	"replicator/internal/base/member"
	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/feed/await"
	"replicator/internal/mesh/membership"
)

// Removal asks for regions to be removed.
type Removal struct {
	Regions []string
	// Heir takes over their home events and sagas. The default is the first survivor by name.
	Heir string
	// Force goes on although the survivors are no majority.
	Force, DryRun bool
	After         await.After
}

// Remove fences regions, and waits until every survivor has. It cannot be undone.
func (mg *Manager) Remove(ctx context.Context, q Removal, author string) (wire.MembersChange, error) {
	if err := cmp.Or(mg.CheckMember(), mg.AwaitCursor(ctx, q.After, false)); err != nil {
		return wire.MembersChange{}, err
	}
	if known, err := mg.Until(ctx, q.After.Limit(), true, mg.Links.KnowsMembers); !known {
		return wire.MembersChange{}, cmp.Or(err, problem.New(problem.Unavailable, "%s is still applying what has settled; try again shortly", mg.Self.Region))
	}
	members := mg.roster().Members
	fence, err := mg.fenceFor(q, members)
	if err != nil {
		return wire.MembersChange{}, err
	}
	answer := mg.describeChange(wire.MembersDryRun, members.Without(fence.Lost).Regions())
	answer.Members = members.Without(fence.Lost).Regions()
	if !q.DryRun {
		fence.Author = author
		proposed := mg.Links.Propose(fence)
		if !proposed {
			return wire.MembersChange{}, problem.New(problem.Conflict, "another removal has just begun; look at the status, and try again")
		}
		gone := func() bool { return len(mg.roster().Members.Meet(fence.Lost)) == 0 }
		done, err := mg.Until(ctx, q.After.Limit(), true, gone)
		if err != nil {
			return wire.MembersChange{}, err
		}
		answer = mg.describeChange(wire.MembersChanged, nil)
		if !done {
			answer = mg.describeChange(wire.MembersPending, mg.unsigned())
		}
	}
	// A removal that was under way keeps its heir.
	answer.Heir = fence.Heir
	if answer.State == wire.MembersChanged {
		answer.Heir = mg.roster().Owner(fence.Lost[0]).Region
	}
	for _, m := range fence.Lost {
		head := mg.Journal.Heads().OfMember(m)
		removed := wire.RemovedRegion{Region: m.Region, Events: head.Events}
		if head.Stamp != 0 {
			removed.LastHeard = new(head.Stamp.Time())
		}
		answer.Removed = append(answer.Removed, removed)
	}
	return answer, nil
}

// fenceFor also names those that this region has fenced before, and that have yet to be dropped.
func (mg *Manager) fenceFor(q Removal, members member.Set) (membership.Fence, error) {
	f := membership.Fence{Lost: members.Meet(mg.Links.Fenced()), Forced: q.Force}
	if len(q.Regions) == 0 {
		return f, problem.New(problem.Invalid, "name the regions to remove")
	}
	for _, name := range q.Regions {
		m, found := members.Named(name)
		switch {
		case !found:
			return f, problem.New(problem.NotFound, "%.64q is not a member; the members are %s", name, members)
		case len(members) == 1:
			return f, problem.New(problem.Conflict, "%s is the last region, and cannot be removed", name)
		case name == mg.Self.Region:
			return f, problem.New(problem.Conflict, "%s cannot remove itself; ask a region that stays", name)
		}
		f.Lost = f.Lost.Merge(member.Set{m})
	}
	survivors := members.Without(f.Lost)
	f.Heir = cmp.Or(q.Heir, survivors[0].Region)
	if _, survives := survivors.Named(f.Heir); !survives {
		return f, problem.New(problem.Invalid, "the heir %.64q is not among the survivors, %s", f.Heir, survivors)
	}
	if !q.Force && !membership.IsMajority(members, f.Lost) {
		return f, problem.New(problem.Conflict, "without %s, the survivors (%s) are no majority of %d members; use --force, but only if the others are truly gone",
			f.Lost, survivors, len(members))
	}
	return f, nil
}

// unsigned names the survivors that a removal waits for.
func (mg *Manager) unsigned() []string {
	members := mg.roster().Members
	if waiting := mg.Members.Fences().Unsigned(members, members.Meet(mg.Links.Fenced())); len(waiting) > 0 {
		return waiting.Regions()
	}
	return mg.WaitingFor()
}
