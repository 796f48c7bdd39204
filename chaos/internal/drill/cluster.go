package drill

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"replicator/chaos/internal/checker"
	"replicator/chaos/internal/fleet"
	"replicator/client"
	"replicator/internal/base/alarm"
)

// awaitHealthyCluster returns the leader of a region's nodes, once all agree on it and none reports another as down.
func awaitHealthyCluster(ctx context.Context, nodes []*fleet.Node) (leader string, _ error) {
	err := expect(ctx, checker.Available, func() error {
		for i, n := range nodes {
			status, err := n.Client.Status(ctx)
			if err != nil {
				return err
			}
			missing := slices.ContainsFunc(status.Alarms, func(a client.Alarm) bool {
				return a.Code == string(alarm.NoLeader) || a.Code == string(alarm.NodeDown)
			})
			if missing || status.Leader == "" || i > 0 && status.Leader != leader {
				return fmt.Errorf("%s has the leader %q and the alarms %v", n.Name, status.Leader, status.Alarms)
			}
			leader = status.Leader
		}
		return nil
	})
	return leader, err
}

func (r *run) awaitClusters(ctx context.Context) error {
	for _, region := range r.work.Regions {
		if nodes := r.NodesOf(region); len(nodes) > 1 {
			if _, err := awaitHealthyCluster(ctx, nodes); err != nil {
				return err
			}
		}
	}
	return nil
}

// caughtUpWithLeader reports whether n shows all that its region has acknowledged, as the
// checker expects of a read. A follower does once it has answered any write, even with a refusal.
func (r *run) caughtUpWithLeader(ctx context.Context, n *fleet.Node) bool {
	if len(r.NodesOf(n.Region)) == 1 {
		return true
	}
	_, err := n.Client.RetrySaga(ctx, "none", "none")
	refusal, ok := errors.AsType[*client.Error](err)
	return ok && refusal.Status == http.StatusNotFound
}
