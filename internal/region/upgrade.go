package region

import (
	"cmp"
	"context"
	"errors"
	"time"

	"replicator/internal/fold"
	"replicator/internal/journal"
	"replicator/internal/problem"
	"replicator/internal/versions"
	"replicator/internal/wire"
)

// announceEvery is how long an announcement has to reach the journal before it is made again.
const announceEvery = 5 * time.Second

// announcer belongs to the part that announces.
type announcer struct {
	next time.Duration
	done bool
}

func (r *Region) supports() versions.Level { return r.seams.Supports.OrSupported() }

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

// announce writes what this program supports, if the journal says otherwise.
func (r *Region) announce() (worked bool, err error) {
	now := r.seams.Clock.Elapsed()
	if r.announcer.done || now < r.announcer.next {
		return false, nil
	}
	_, expected, err := r.expectedVersions()
	if r.announcer.done = expected.Of(r.dir.Self.Member()) == r.supports(); r.announcer.done || err != nil {
		return false, err
	}
	r.announcer.next = now + announceEvery
	return r.writer.Note(versions.Topic, versions.Record{Level: r.supports()}.Encode()) == nil, nil
}

func (r *Region) runAnnouncer(ctx context.Context) error {
	for {
		if _, err := r.announce(); err != nil || r.announcer.done {
			return err
		}
		select {
		case <-r.seams.Clock.After(announceEvery):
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
	if announced, err := r.until(ctx, after.timeout(), false, func() bool {
		_, expected, err := r.expectedVersions()
		return err != nil || expected.Of(r.dir.Self.Member()) == r.supports()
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
		if _, err := r.writer.Record(ctx, versions.Topic, versions.Record{Level: target, Switch: true}.Encode()); err != nil {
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
