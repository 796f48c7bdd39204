package drill

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"replicator/chaos/internal/checker"
	"replicator/chaos/internal/fleet"
	"replicator/client"
	"replicator/internal/base/wire"
)

// absence is the time in which a node's history is being replaced. Its readers pause,
// and then start again from the beginning.
type absence struct {
	*run
	node *fleet.Node
	// Peers must show the node as down until mayBeBack is called, and its publishes may fail until isBack is.
	mayBeBack, isBack func()
}

// beginAbsence tells the checker and the clients that the history of n is about to be replaced.
func (r *run) beginAbsence(label string, n *fleet.Node) absence {
	r.transitions[n].Add(1)
	r.traffic.histories[n.Name].Add(1)
	endDown := r.judge.Fault(checker.Fault{Kind: checker.Down, Region: n.Region}, time.Now())
	return absence{r, n, func() { endDown(time.Now()) }, r.declare(label, checker.Fault{Kind: checker.DiskFault, Region: n.Region})}
}

// end waits until the node is a healthy member again.
func (a absence) end(ctx context.Context) error {
	n, told := a.node, ""
	a.mayBeBack()
	err := await(ctx, 2*waitLimit, func() error {
		s, err := n.Client.Status(ctx)
		if s.Standby != nil && s.Standby.Detail != told {
			told = s.Standby.Detail
			a.note("%s is in standby: %s", n.Name, told)
		}
		if err == nil && (s.Standby != nil || s.Stranded != nil || slices.ContainsFunc(s.Peers, func(p client.Peer) bool { return p.State != wire.PeerUp })) {
			err = fmt.Errorf("%s is not a sound member: standby %+v, stranded %+v, peers %+v", n.Name, s.Standby, s.Stranded, s.Peers)
		}
		return err
	})
	if err != nil {
		return violation{checker.Available, err}
	}
	a.note("%s is a member again, with its links up", n.Name)
	a.isBack()
	a.transitions[n].Add(1)
	a.traffic.histories[n.Name].Add(1)
	return nil
}

// wipe destroys the disk of a node that has stopped, and starts it with `join: true`.
func (r *run) wipe(ctx context.Context, n *fleet.Node) error {
	if err := os.RemoveAll(n.DataDir); err != nil {
		return err
	}
	r.note("%s starts on an empty disk, with join: true", n.Name)
	n.Settings.Join = true
	return n.Start(ctx)
}

// rejoin asks n to rejoin, as `region rejoin` does, and does not wait for it.
func (r *run) rejoin(ctx context.Context, n *fleet.Node) error {
	answer, err := n.Client.Rejoin(ctx)
	if err == nil && answer.State != wire.RejoinStarted {
		err = fmt.Errorf("%s sees no need to rejoin: %s", n.Name, answer.Reason)
	}
	if err != nil {
		return violation{checker.Loud, err}
	}
	r.judge.Joined(n.Region)
	r.note("%s rejoins, since %s", n.Name, answer.Reason)
	return nil
}
