package region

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

func (r *Region) self() admission.Self {
	return admission.Self{Origin: r.dir.Self, Founders: r.dir.Founders, Supports: r.supports()}
}

// serveLinks answers peers and applicants, and closes the snapshots that it gave out.
func (r *Region) serveLinks(ctx context.Context, listener net.Listener) error {
	donor := admission.NewDonor(admission.DonorOptions{
		Self: r.self(), Standing: r.standing, Snapshot: r.Snapshot, Clock: r.seams.Clock, Random: r.seams.Random,
		Admit: func(ctx context.Context, was member.Member, rejoins bool) (member.Member, string, error) {
			admission, err := r.Admit(ctx, Applicant{Region: was.Region, Rejoins: rejoins, Epoch: was.Epoch})
			return admission.Member, admission.Waiting, err
		},
		InForce: func() versions.Level { return r.fold.Progress().Versions.InForce },
		Awaits:  func(m member.Member) bool { return r.roster().Members.Has(m) && r.journal.Heads().OfMember(m).Seq == 0 },
	})
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return donor.Run(ctx) })
	group.Go(func() error { return r.watchSplit(ctx) })
	group.Go(func() error { return r.seams.GRPC().Serve(ctx, listener, r.Server(), donor) })
	return errors.Join(group.Wait(), donor.Close())
}

func (r *Region) standing(m member.Member, removedThis bool) *linkpb.Standing {
	head := r.journal.Heads().OfMember(m)
	removed := r.roster().Removed(m) || r.links.Fenced().Has(m)
	if removed && removedThis {
		r.alarmOnSplit(m.Region)
	}
	return &linkpb.Standing{Removed: removed, Incarnation: head.Origin.Incarnation, Seq: head.Seq, ShortHash: head.Hash.Short()}
}
