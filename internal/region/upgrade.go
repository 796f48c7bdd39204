package region

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"replicator/internal/base/member"
	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/fold"
	"replicator/internal/journal"
	"replicator/internal/mesh/versions"
)

// announceEvery is how long an announcement has to reach the journal before it is made again.
const announceEvery = 5 * time.Second

// announcer belongs to the part that announces.
type announcer struct {
	next time.Duration
	// announced is what the journal was last seen to say, or zero if that is not known.
	announced versions.Level
}

func (r *Region) supports() versions.Level { return r.seams.Supports.OrSupported() }

// regionSupports returns what every node of the region supports, and those that hold it
// back. One that does not answer stands at what the region has announced.
func (r *Region) regionSupports(announced versions.Level) (_ versions.Level, older []string) {
	if r.session == nil {
		return r.supports(), nil
	}
	return r.session.Node().Supports(announced)
}

// expectedVersions counts the records that have yet to settle, too.
func (r *Region) expectedVersions() (fold.Progress, *versions.State, error) {
	for {
		p := r.fold.Progress()
		expected, err := p.Versions.Expected(r.journal, p.Heads.Clock(), p.Roster.Members)
		if !errors.Is(err, journal.ErrTrimmed) || p.Versions == r.fold.Progress().Versions {
			return p, expected, err
		}
	}
}

// announce writes what the region supports, if the journal says otherwise.
func (r *Region) announce() (worked bool, err error) {
	a, now := &r.announcer, r.seams.Clock.Elapsed()
	if level, _ := r.regionSupports(a.announced); now < a.next || level == a.announced && level != (versions.Level{}) {
		return false, nil
	}
	_, expected, err := r.expectedVersions()
	if err != nil {
		return false, err
	}
	a.announced = expected.Of(member.Of(r.dir.Self))
	level, _ := r.regionSupports(a.announced)
	if level == a.announced {
		return false, nil
	}
	a.announced, a.next = versions.Level{}, now+announceEvery
	return r.writer.Note(versions.Topic, versions.Record{Level: level}.Encode()) == nil, nil
}

// runAnnouncer goes on in a cluster, where the other nodes' programs change.
func (r *Region) runAnnouncer(ctx context.Context) error {
	for {
		if _, err := r.announce(); err != nil || r.session == nil && r.announcer.announced == r.supports() {
			return err
		}
		select {
		case <-r.seams.Clock.After(time.Second):
		case <-ctx.Done():
			return nil
		}
	}
}

func (r *Region) describeVersions() wire.Versions {
	p, expected, _ := r.expectedVersions() // the fold meets the same error, and stops the region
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
func (r *Region) FinalizeUpgrade(ctx context.Context, after After) (wire.Upgrade, error) {
	if err := cmp.Or(r.checkMember(), r.await(ctx, after, false)); err != nil {
		return wire.Upgrade{}, err
	}
	if _, expected, err := r.expectedVersions(); err != nil {
		return wire.Upgrade{}, r.watch(err)
	} else if _, older := r.regionSupports(expected.Of(member.Of(r.dir.Self))); len(older) > 0 {
		return wire.Upgrade{}, problem.New(problem.Conflict, "the mesh cannot switch to %s, which node %s of %s is not known to support; upgrade or start it, and try again",
			r.supports(), strings.Join(older, ", "), r.Name())
	}
	if announced, err := r.until(ctx, after.timeout(), false, func() bool {
		_, expected, err := r.expectedVersions()
		return err != nil || expected.Of(member.Of(r.dir.Self)) == r.supports()
	}); !announced {
		return wire.Upgrade{}, cmp.Or(err, problem.New(problem.Unavailable, "%s has yet to announce the versions of this program; try again shortly", r.Name()))
	}
	p, expected, err := r.expectedVersions()
	if err != nil {
		return wire.Upgrade{}, r.watch(err)
	}
	target, highest := expected.Range(p.Roster.Members)
	switch {
	case p.Versions.InForce.Covers(highest):
		return wire.Upgrade{State: wire.UpgradeUnchanged, Versions: r.describeVersions(), WaitingFor: []string{}}, nil
	case p.Versions.InForce.Covers(target):
		return wire.Upgrade{}, problem.New(problem.Conflict, "the mesh cannot switch to %s, which has not been announced by %s; upgrade there, and try again",
			highest, expected.Lagging(p.Roster.Members, highest))
	case !expected.InForce.Covers(target):
		if _, err := r.writer.Record(ctx, versions.Topic, versions.Record{Level: target, Switch: true, Author: authorOf(ctx)}.Encode()); err != nil {
			return wire.Upgrade{}, err
		}
	}
	return r.awaitSwitch(ctx, target, after)
}

// awaitSwitch waits for a switch that the journal holds.
func (r *Region) awaitSwitch(ctx context.Context, target versions.Level, after After) (wire.Upgrade, error) {
	held := r.journal.Heads().Clock()
	settled, err := r.until(ctx, after.timeout(), true, func() bool {
		p := r.fold.Progress()
		return p.Versions.InForce.Covers(target) || p.Heads.Clock().Covers(r.attainable(held))
	})
	if !settled {
		return wire.Upgrade{State: wire.UpgradePending, Versions: r.describeVersions(), WaitingFor: r.waitingFor()}, err
	}
	if !r.fold.Progress().Versions.InForce.Covers(target) {
		return wire.Upgrade{}, problem.New(problem.Conflict, "the mesh did not switch to %s: a member was added or downgraded meanwhile; look at the status, and try again", target)
	}
	return wire.Upgrade{State: wire.UpgradeSwitched, Versions: r.describeVersions(), WaitingFor: []string{}}, nil
}
