package node

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"replicator/internal/api"
	"replicator/internal/base/alarm"
	"replicator/internal/base/wire"
	"replicator/internal/cluster"
	"replicator/internal/datadir"
	"replicator/internal/region"
)

// startCluster starts Raft, if the file asks for it.
func (n *Node) startCluster() (err error) {
	cfg, seams := n.opts.Config, &n.opts.Seams
	if cfg.Cluster.Node == "" {
		return cluster.CheckAlone(cfg)
	}
	seams.Cluster, err = cluster.Start(cluster.Options{
		Config: cfg, FS: seams.WithDefaults().FS, Log: n.opts.Log, KeepLog: seams.SegmentSize, Supports: seams.Supports.OrSupported(),
		Trust: seams.Trust, Alarms: seams.Alarms,
	})
	return err
}

func (n *Node) stopCluster() error {
	if c := n.opts.Seams.Cluster; c != nil {
		return c.Close()
	}
	return nil
}

// beginInCluster returns the zero phase while the node waits for the others, or for a copy.
func (n *Node) beginInCluster() (p phase, err error) {
	if !n.opts.Seams.Cluster.HasData() {
		return p, nil
	}
	p.region, err = n.open()
	if err == nil {
		p.region.Participant.SetAPI(api.LeaderHandler(p.region, n.opts.Log))
	} else if errors.Is(err, datadir.ErrStateLost) {
		err = fmt.Errorf("%w; in a cluster, empty this node's data directory, and it copies the region from the other nodes", err)
	}
	return p, err
}

// prepare serves a node of a cluster that has no region yet.
func (n *Node) prepare(ctx context.Context) error {
	c := n.opts.Seams.Cluster
	httpServer, grpcServer := api.NewStandbyServers(unprepared{c, n.opts.Seams.Alarms, n.opts.Config.Name, time.Now().UTC()}, n.guard, n.metrics, n.opts.Log)
	return n.listenFor(ctx, httpServer, grpcServer, func(ctx context.Context, forPeers net.Listener) error {
		if forPeers != nil {
			hungUp := make(chan struct{})
			go func() {
				defer close(hungUp)
				for conn, err := forPeers.Accept(); err == nil; conn, err = forPeers.Accept() {
					conn.Close()
				}
			}()
			defer func() {
				forPeers.Close()
				<-hungUp
			}()
		}
		if err := c.Prepare(ctx); err != nil {
			return ignore(err, context.Canceled)
		}
		return region.ErrReopen
	})
}

// unprepared answers for such a node.
type unprepared struct {
	cluster *cluster.Node
	alarms  *alarm.Board
	region  string
	since   time.Time
}

func (u unprepared) Unavailable() error { return u.cluster.Waiting() }

func (u unprepared) Rejoin() (answer wire.Rejoin, _ error) { return answer, cluster.ErrRejoin }

func (u unprepared) Status() wire.Status {
	s, code := wire.Status{Region: u.region, Node: u.cluster.Name(), Leader: u.cluster.Leader()}, alarm.NodeDown
	if s.Leader == "" {
		code = alarm.NoLeader
	}
	s.Alarms = u.alarms.List(wire.Alarm{Code: string(code), Since: u.since, Detail: u.Unavailable().Error()})
	return s
}
