package requests

import (
	"cmp"
	"context"
	"strings"

	"replicator/internal/base/member"
	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/feed/await"
	"replicator/internal/mesh/versions"
)

func (h *Handler) describeVersions() wire.Versions {
	p, expected, _ := h.Fold.ExpectedVersions() // the fold meets the same error, and stops the region
	all, some := expected.Range(p.Roster.Members)
	out := wire.Versions{Format: p.Versions.InForce.Format, Semantics: p.Versions.InForce.Semantics, Mixed: all != some}
	for _, m := range p.Roster.Members {
		l := expected.Of(m)
		out.Members = append(out.Members, wire.MemberVersions{Region: m.Region, Format: l.Format, Semantics: l.Semantics})
	}
	return out
}

// FinalizeUpgrade switches the mesh to the highest versions that every member has
// announced, and waits for that to take effect here. It cannot be undone.
func (h *Handler) FinalizeUpgrade(ctx context.Context, after await.After) (wire.Upgrade, error) {
	if err := cmp.Or(h.Members.CheckMember(), h.Waiter.AwaitCursor(ctx, after, false)); err != nil {
		return wire.Upgrade{}, err
	}
	if _, expected, err := h.Fold.ExpectedVersions(); err != nil {
		return wire.Upgrade{}, h.StopIfDamaged(err)
	} else if _, older := h.NodesSupport(expected.Of(member.Of(h.Self))); len(older) > 0 {
		return wire.Upgrade{}, problem.New(problem.Conflict, "the mesh cannot switch to %s, which node %s of %s is not known to support; upgrade or start it, and try again",
			h.Supports, strings.Join(older, ", "), h.Self.Region)
	}
	if announced, err := h.Waiter.Until(ctx, after.Limit(), false, func() bool {
		_, expected, err := h.Fold.ExpectedVersions()
		return err != nil || expected.Of(member.Of(h.Self)) == h.Supports
	}); !announced {
		return wire.Upgrade{}, cmp.Or(err, problem.New(problem.Unavailable, "%s has yet to announce the versions of this program; try again shortly", h.Self.Region))
	}
	p, expected, err := h.Fold.ExpectedVersions()
	if err != nil {
		return wire.Upgrade{}, h.StopIfDamaged(err)
	}
	target, highest := expected.Range(p.Roster.Members)
	switch {
	case p.Versions.InForce.Covers(highest):
		return wire.Upgrade{State: wire.UpgradeUnchanged, Versions: h.describeVersions(), WaitingFor: []string{}}, nil
	case p.Versions.InForce.Covers(target):
		return wire.Upgrade{}, problem.New(problem.Conflict, "the mesh cannot switch to %s, which has not been announced by %s; upgrade there, and try again",
			highest, expected.Lagging(p.Roster.Members, highest))
	case len(h.Waiter.Away()) > 0:
		return wire.Upgrade{}, problem.New(problem.Conflict, "the mesh cannot switch to %s while %s is away; try again when it is back", target, h.Waiter.Away())
	case !expected.InForce.Covers(target):
		if _, err := h.Writer.Record(ctx, versions.Topic, versions.Record{Level: target, Switch: true, Author: authorOf(ctx)}.Encode()); err != nil {
			return wire.Upgrade{}, err
		}
	}
	return h.awaitSwitch(ctx, target, after)
}

// awaitSwitch waits for a switch that the journal holds.
func (h *Handler) awaitSwitch(ctx context.Context, target versions.Level, after await.After) (wire.Upgrade, error) {
	held := h.Journal.Heads().Clock()
	settled, err := h.Waiter.Until(ctx, after.Limit(), true, func() bool {
		p := h.Fold.Progress()
		return p.Versions.InForce.Covers(target) || p.Heads.Clock().Covers(h.Waiter.Attainable(held))
	})
	if !settled {
		return wire.Upgrade{State: wire.UpgradePending, Versions: h.describeVersions(), WaitingFor: h.Waiter.WaitingFor()}, err
	}
	if !h.Fold.Progress().Versions.InForce.Covers(target) {
		return wire.Upgrade{}, problem.New(problem.Conflict, "the mesh did not switch to %s: a member was added or downgraded meanwhile; look at the status, and try again", target)
	}
	return wire.Upgrade{State: wire.UpgradeSwitched, Versions: h.describeVersions(), WaitingFor: []string{}}, nil
}
