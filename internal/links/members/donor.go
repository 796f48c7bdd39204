package members

import (
	"context"
	"errors"
	"net"

	"golang.org/x/sync/errgroup"

	"replicator/internal/base/member"
	"replicator/internal/links/admission"
	"replicator/internal/links/linkpb"
	"replicator/internal/mesh/versions"
)

func (mg *Manager) self() admission.Self {
	return admission.Self{Origin: mg.Self, Founders: mg.Founders, Supports: mg.Supports}
}

// Serve answers peers and applicants, and closes the snapshots that it gave out.
func (mg *Manager) Serve(ctx context.Context, listener net.Listener) error {
	donor := admission.NewDonor(admission.DonorOptions{
		Self: mg.self(), Standing: mg.standing, Snapshot: mg.Snapshot, Clock: mg.Clock, Random: mg.Random,
		Admit: func(ctx context.Context, was member.Member, rejoins bool) (member.Member, string, error) {
			admission, err := mg.Admit(ctx, Applicant{Region: was.Region, Rejoins: rejoins, Epoch: was.Epoch})
			return admission.Member, admission.Waiting, err
		},
		InForce: func() versions.Level { return mg.Fold.Progress().Versions.InForce },
		Awaits: func(m member.Member) bool {
			return mg.roster().Members.Has(m) && mg.Journal.Heads().OfMember(m).Seq == 0
		},
	})
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return donor.Run(ctx) })
	group.Go(func() error { return mg.watchSplit(ctx) })
	group.Go(func() error { return mg.Network.Serve(ctx, listener, mg.Links.Server(), donor) })
	return errors.Join(group.Wait(), donor.Close())
}

func (mg *Manager) standing(m member.Member, removedThis bool) *linkpb.Standing {
	head := mg.Journal.Heads().OfMember(m)
	removed := mg.roster().Removed(m) || mg.Links.Fenced().Has(m)
	if removed && removedThis {
		mg.alarmOnSplit(m.Region)
	}
	return &linkpb.Standing{Removed: removed, Incarnation: head.Origin.Incarnation, Seq: head.Seq, ShortHash: head.Hash.Short()}
}
