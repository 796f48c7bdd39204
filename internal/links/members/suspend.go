package members

import (
	"cmp"
	"context"
	"fmt"

	"replicator/internal/base/member"
	"replicator/internal/base/problem"
	"replicator/internal/base/units"
	"replicator/internal/base/wire"
	"replicator/internal/feed/await"
	"replicator/internal/mesh/versions"
)

// Suspension asks that a region be held away, or no longer.
type Suspension struct {
	Region       string
	Hold, DryRun bool
	After        await.After
}

// Suspend changes whether a region is held away, and waits until a majority has agreed.
func (mg *Manager) Suspend(ctx context.Context, q Suspension, author string) (wire.Suspension, error) {
	if err := cmp.Or(mg.CheckMember(), mg.AwaitCursor(ctx, q.After, false)); err != nil {
		return wire.Suspension{}, err
	}
	m, found := mg.Fold.Members().Survivors().Named(q.Region)
	if !found {
		return wire.Suspension{}, problem.New(problem.NotFound, "%.64q is not a member; the members are %s", q.Region, mg.Fold.Members().Survivors())
	}
	if mg.View().Held.Has(m) == q.Hold {
		return mg.describeSuspension(wire.SuspensionUnchanged, q, mg.View().Away), nil
	}
	if q.Hold {
		if err := mg.checkSuspension(ctx, m, q.After); err != nil {
			return wire.Suspension{}, err
		}
	}
	if q.DryRun {
		return mg.describeSuspension(wire.SuspensionDryRun, q, mg.View().Away.Merge(member.Set{m})), nil
	}
	defer mg.Voter.Hold(m, q.Hold, author)()
	agreed, err := mg.Until(ctx, q.After.Limit(), false, func() bool { return mg.View().Held.Has(m) == q.Hold })
	if !agreed {
		return wire.Suspension{}, cmp.Or(err, problem.New(problem.Timeout,
			"after %s, %s has not heard a majority agree, and has stopped asking; look at the status, and ask a region that reaches more of the members",
			units.FormatDuration(q.After.Limit()), mg.Self.Region))
	}
	return mg.describeSuspension(wire.SuspensionChanged, q, mg.View().Away), nil
}

// checkSuspension counts those who are away as staying away, unless they answer and can be readmitted in the same change.
func (mg *Manager) checkSuspension(ctx context.Context, m member.Member, after await.After) error {
	members, view := mg.Fold.Members(), mg.View()
	away := view.Away.Without(mg.Voter.Responsive()).Merge(view.Held).Merge(member.Set{m})
	if !members.CanSpare(away) {
		survivors := members.Survivors()
		return problem.New(problem.Conflict, "%s cannot be suspended: without %s, the rest are no majority of %d members; if a region is gone for good, remove it",
			m.Region, away.Meet(survivors), len(survivors))
	}
	return mg.AwaitVersions(ctx, versions.Second(), "suspending a region", after.Limit())
}

func (mg *Manager) describeSuspension(state string, q Suspension, away member.Set) wire.Suspension {
	members, in := mg.Fold.Members().Survivors(), mg.Fold.Progress().Rules
	answer := wire.Suspension{State: state, Region: q.Region, Present: members.Without(away).Regions(), Away: members.Meet(away).Regions(), Warnings: []string{}}
	if q.Hold && state != wire.SuspensionUnchanged && in.SuspendAfter == 0 && len(in.Windows)+len(in.Joins) > 0 {
		answer.Warnings = append(answer.Warnings, fmt.Sprintf(
			"without suspend_after in the rules, the time that %s has been silent until now counts as idle: windows and joins that end in it close, and its late events revise them", q.Region))
	}
	return answer
}

// checkNobodyAway refuses a change that every member should hear of at once.
func (mg *Manager) checkNobodyAway(region string) error {
	if away := mg.Away(); len(away) > 0 {
		return problem.New(problem.Conflict, "%s cannot be added while %s is away; wait until it is back, or remove it", region, away)
	}
	return nil
}
