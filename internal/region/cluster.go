package region

import (
	"cmp"
	"context"
	"fmt"
	"net"

	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/cluster"
	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// startSession puts the region into its node's cluster, if there is one.
func (r *Region) startSession() {
	if r.seams.Cluster != nil {
		r.session = r.seams.Cluster.NewSession(cluster.Replica{
			Self: r.dir.Self, Journal: r.journal, Alarms: r.alarms, Follow: r.writer.Follow, Snapshot: r.Snapshot,
			Refusal: r.checkWriter,
			Reopen:  func(cause error) { r.end(fmt.Errorf("%w, since %w", ErrReopen, cause)) },
		})
	}
}

// Session returns the region's place in its cluster, or nil if it has one node.
func (r *Region) Session() *cluster.Session { return r.session }

// Follows reports whether writes must go to another node.
func (r *Region) Follows() bool { return r.session != nil && !r.session.Leading() }

func (r *Region) agree(batches []*batch.Batch, store func() error) error {
	if r.session == nil {
		return store()
	}
	return r.session.Agree(r.life, batches, store)
}

func (r *Region) runSession(ctx context.Context) error {
	if r.session == nil {
		return nil
	}
	return r.session.Run(ctx)
}

// lead runs what only a region's leader does. The writer starts once the links have.
func (r *Region) lead(ctx context.Context) error {
	if r.session != nil {
		if err := r.session.AwaitLead(ctx, r.links.Resume); err != nil {
			return err
		}
		r.sagas.Lead()
	}
	close(r.leads)
	return r.links.Run(ctx)
}

// asLeader delays a part until the region leads.
func (r *Region) asLeader(part func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		select {
		case <-r.leads:
			return part(ctx)
		case <-ctx.Done():
			return nil
		}
	}
}

// leaderListener hangs up on peers while the region follows, so that they try its next node.
type leaderListener struct {
	net.Listener
	region *Region
}

func (l leaderListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil || !l.region.Follows() {
			return conn, err
		}
		conn.Close()
	}
}

func (r *Region) checkCluster() error {
	if r.session == nil {
		return nil
	}
	return cmp.Or(r.session.Node().Ready(), r.session.Node().LeaderRefusal())
}

// Applied is how far a node has come.
type Applied struct{ Held, Folded vclock.Clock }

// Applied returns what another node must reach to show all that this one does.
func (r *Region) Applied() Applied {
	return Applied{Folded: r.fold.Progress().Heads.Clock(), Held: r.journal.Heads().Clock()}
}

// Reach waits until this node has come as far as the leader had.
func (r *Region) Reach(ctx context.Context, a Applied) error {
	reached, err := r.until(ctx, DefaultTimeout, len(a.Folded) > 0, func() bool {
		return r.journal.Heads().Clock().Covers(r.journal.Cuts().ClampAll(a.Held)) && r.fold.Progress().Heads.Clock().Covers(a.Folded)
	})
	if reached || err != nil {
		return err
	}
	return problem.New(problem.Unavailable, "the leader has taken the request, but node %s is too far behind to show it; use another node", r.session.Node().Name())
}

func (r *Region) withCluster(s wire.Status) wire.Status {
	if r.session != nil {
		s.Node, s.Leader = r.session.Node().Name(), r.session.Node().Leader()
	}
	return s
}
