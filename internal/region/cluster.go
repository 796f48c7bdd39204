package region

import (
	"cmp"
	"context"
	"fmt"
	"net"

	"replicator/internal/cluster"
	"replicator/internal/journal/batch"
	"replicator/internal/mesh/versions"
)

// enterCluster puts the region into its node's cluster, if there is one.
func (r *Region) enterCluster() {
	if r.seams.Cluster != nil {
		r.Participant = r.seams.Cluster.NewParticipant(cluster.Replica{
			Self: r.Self, Journal: r.Journal, Alarms: r.Alarms, Follow: r.Writer.Follow, Snapshot: r.Snapshot,
			Refusal: r.checkWriter,
			Reopen:  func(cause error) { r.Stop(fmt.Errorf("%w, since %w", ErrReopen, cause)) },
		})
	}
}

// Follows reports whether writes must go to another node.
func (r *Region) Follows() bool { return r.Participant != nil && !r.Participant.Leading() }

func (r *Region) replicate(batches []*batch.Batch, store func() error) error {
	if r.Participant == nil {
		return store()
	}
	return r.Participant.Replicate(r.life, batches, store)
}

func (r *Region) participate(ctx context.Context) error {
	if r.Participant == nil {
		return nil
	}
	return r.Participant.Run(ctx)
}

// awaitLead lets the leader's parts start, once this node leads. A node on its own always does.
func (r *Region) awaitLead(ctx context.Context) error {
	if r.Participant != nil {
		if err := r.Participant.AwaitLead(ctx, r.Links.Resume); err != nil {
			return err
		}
		r.Workflow.Lead()
	}
	close(r.leads)
	return nil
}

// NodesSupport returns the versions that every node of the region supports, and the nodes that
// hold them back. One that does not answer stands at what the region has announced.
func (r *Region) NodesSupport(announced versions.Level) (_ versions.Level, older []string) {
	if r.Participant == nil {
		return r.Supports, nil
	}
	return r.Participant.Node().Supports(announced)
}

func (r *Region) servePeers(ctx context.Context, listener net.Listener) error {
	if listener == nil {
		return nil
	}
	return r.Members.Serve(ctx, leaderListener{listener, r})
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
	if r.Participant == nil {
		return nil
	}
	return cmp.Or(r.Participant.Node().Ready(), r.Participant.Node().LeaderRefusal())
}
