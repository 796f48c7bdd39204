package region

import (
	"cmp"
	"context"
	"slices"

	"replicator/internal/base/member"
	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/config"
	"replicator/internal/mesh/membership"
)

// maxAddresses bounds the nodes that an addition names.
const maxAddresses = 5

func (r *Region) roster() *membership.Roster { return r.fold.Progress().Roster }

// awaited returns the members that settling waits for, this region among them.
func (r *Region) awaited() member.Set { return r.members.Awaited(r.roster()) }

// AddRegion admits a region. Nothing settles after that until the region has joined.
func (r *Region) AddRegion(ctx context.Context, name string, addresses []string, after After) (wire.MembersChange, error) {
	if err := cmp.Or(checkName("region", name), r.checkMember(), r.await(ctx, after, true)); err != nil {
		return wire.MembersChange{}, err
	}
	roster := r.roster()
	if err := r.checkAddition(roster, name, addresses); err != nil {
		return wire.MembersChange{}, err
	}
	record := membership.Record{Addition: &membership.Addition{Epoch: roster.Epoch, Region: name, Addresses: addresses, Author: authorOf(ctx)}}
	result, err := r.writer.Record(ctx, membership.Topic, record.Encode())
	if err != nil {
		return wire.MembersChange{}, err
	}
	settled, err := r.until(ctx, after.timeout(), true, func() bool { return r.fold.Progress().Heads.Has(result.Stored[0]) })
	if !settled {
		return r.describeChange(wire.MembersPending, r.waitingFor()), err
	}
	if t, _ := r.roster().Latest(name); t.Epoch != roster.Epoch+1 || !slices.Equal(t.Addresses, addresses) {
		return wire.MembersChange{}, problem.New(problem.Conflict, "%s was not added: another change of members came first; look at the status, and try again", name)
	}
	return r.describeChange(wire.MembersChanged, nil), nil
}

func (r *Region) checkAddition(roster *membership.Roster, name string, addresses []string) error {
	if len(addresses) == 0 || len(addresses) > maxAddresses {
		return problem.New(problem.Invalid, "give the listen.link address of each node of %s, from 1 to %d", name, maxAddresses)
	}
	for _, address := range addresses {
		if err := config.CheckDialable(address); err != nil {
			return problem.New(problem.Invalid, "%w", err)
		}
	}
	switch refusal := roster.Refusal(name); {
	case refusal != "":
		return problem.New(problem.Conflict, "%s cannot be added: %s", name, refusal)
	case !r.linkable:
		return problem.New(problem.Conflict, "%s could not pull from %s, which has no listen.link; add one to its file, and restart it", name, r.Name())
	case r.members.Adding(r.fold.Progress().Heads):
		return problem.New(problem.Conflict, "another addition has yet to settle: it waits for %v; add one region at a time", r.waitingFor())
	}
	return nil
}

func (r *Region) describeChange(state string, waitingFor []string) wire.MembersChange {
	roster := r.roster()
	return wire.MembersChange{State: state, Epoch: roster.Epoch, Members: roster.Members.Regions(), WaitingFor: append([]string{}, waitingFor...)}
}

// RemoveRegions fences regions, and waits until every survivor has. It cannot be undone.
func (r *Region) RemoveRegions(ctx context.Context, q Removal) (wire.MembersChange, error) {
	if err := cmp.Or(r.checkMember(), r.await(ctx, q.After, false)); err != nil {
		return wire.MembersChange{}, err
	}
	if known, err := r.until(ctx, q.After.timeout(), true, r.links.KnowsMembers); !known {
		return wire.MembersChange{}, cmp.Or(err, problem.New(problem.Unavailable, "%s is still applying what has settled; try again shortly", r.Name()))
	}
	members := r.roster().Members
	fence, err := r.fenceFor(q, members)
	if err != nil {
		return wire.MembersChange{}, err
	}
	answer := r.describeChange(wire.MembersDryRun, members.Without(fence.Lost).Regions())
	answer.Members = members.Without(fence.Lost).Regions()
	if !q.DryRun {
		fence.Author = authorOf(ctx)
		if !r.links.Propose(fence) {
			return wire.MembersChange{}, problem.New(problem.Conflict, "another removal has just begun; look at the status, and try again")
		}
		gone := func() bool { return len(r.roster().Members.Meet(fence.Lost)) == 0 }
		if done, err := r.until(ctx, q.After.timeout(), true, gone); err != nil {
			return wire.MembersChange{}, err
		} else {
			answer = r.describeChange(wire.MembersChanged, nil)
			if !done {
				answer = r.describeChange(wire.MembersPending, r.unsigned())
			}
		}
	}
	// A removal that was under way keeps its heir.
	answer.Heir = fence.Heir
	if answer.State == wire.MembersChanged {
		answer.Heir = r.roster().Owner(fence.Lost[0]).Region
	}
	for _, m := range fence.Lost {
		head := r.journal.Heads().OfMember(m)
		answer.Removed = append(answer.Removed, wire.RemovedRegion{Region: m.Region, Events: head.Events, LastHeard: timeOfStamp(head.Stamp)})
	}
	return answer, nil
}

// fenceFor also names those that this region has fenced before, and that have yet to be dropped.
func (r *Region) fenceFor(q Removal, members member.Set) (membership.Fence, error) {
	f := membership.Fence{Lost: members.Meet(r.links.Fenced()), Forced: q.Force}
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
		case name == r.Name():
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
func (r *Region) unsigned() []string {
	members := r.roster().Members
	if waiting := r.members.Fences().Unsigned(members, members.Meet(r.links.Fenced())); len(waiting) > 0 {
		return waiting.Regions()
	}
	return r.waitingFor()
}

// checkMember refuses in a region that knows of its own removal.
func (r *Region) checkMember() error {
	if r.links.Dismissed() || r.roster().Removed(member.Of(r.dir.Self)) {
		return problem.New(problem.Unavailable, "%s has been removed from its mesh; use another region, or run `region rejoin` here", r.Name())
	}
	return nil
}
