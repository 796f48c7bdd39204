package cluster

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/hashicorp/raft"
)

const (
	answerWithin = 10 * time.Second
	// entriesAtOnce is few, since an entry is a whole commit.
	entriesAtOnce = 16
	retryEvery    = 50 * time.Millisecond
)

// run starts Raft, and looks after it until the node ends.
func (n *Node) run() error {
	if err := n.foundOrEnter(); err != nil {
		return err
	}
	if err := n.restoreLastSnapshot(); err != nil {
		return err
	}
	c := raft.DefaultConfig()
	c.LocalID, c.Logger = raft.ServerID(n.state.Server()), newRaftLogger(n.opts.Log)
	c.HeartbeatTimeout, c.ElectionTimeout, c.LeaderLeaseTimeout, c.CommitTimeout = electAfter, electAfter, electAfter, tellCommitsEvery
	c.MaxAppendEntries, c.NoLegacyTelemetry, c.ShutdownOnRemove = entriesAtOnce, true, false
	c.NoSnapshotRestoreOnStart, c.SnapshotThreshold = true, math.MaxInt64 // see restoreLastSnapshot and compact
	network := raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream: streamLayer{n.mux.raft, n}, Logger: c.Logger, MaxPool: 3, Timeout: answerWithin, MsgpackUseNewTimeFormat: true,
		// The library's pipeline can block for ever once a follower has refused an entry,
		// and Shutdown with it. There is one commit at a time, so it would gain nothing.
		MaxRPCsInFlight: 1,
	})
	r, err := raft.NewRaft(c, fsm{n}, guardedLog{n.log, n}, guardedState{n.state, n}, n.state, retryingTransport{network, n})
	if err != nil {
		return errors.Join(fmt.Errorf("start Raft: %w", err), network.Close())
	}
	// Only the future of the first call waits for Raft, and closes the network.
	shutDown := sync.OnceValue(r.Shutdown)
	defer func() { _ = shutDown().Error() }()
	r.RegisterObserver(raft.NewObserver(nil, false, func(o *raft.Observation) bool {
		if leader, ok := o.Data.(raft.LeaderObservation); ok {
			n.opts.Log.Info("the leader has changed", "node", n.Name(), "leader", nameOf(leader.LeaderID))
		}
		n.changed.Fire()
		return false
	}))
	n.raft.Store(r)
	n.changed.Fire()
	n.running.Go(func() { n.electEarly(r, network) })
	// Raft's futures take no context, so only its shutdown ends a wait for one.
	defer context.AfterFunc(n.life, func() { shutDown() })()
	for ; n.life.Err() == nil; pause(n.life, pollEvery/2) {
		n.compact(r)
		if r.State() == raft.Leader {
			n.reconcile(r)
		}
	}
	return nil
}

// outcome waits for a future. Raft may never answer one that it held when it was shut down.
func (n *Node) outcome(ctx context.Context, f raft.Future) error {
	done := make(chan error, 1)
	go func() { done <- f.Error() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-n.life.Done():
		return context.Cause(n.life)
	}
}

func (n *Node) leads(term uint64) bool {
	r := n.raft.Load()
	return r != nil && n.life.Err() == nil && r.State() == raft.Leader && r.CurrentTerm() == term
}

func (n *Node) servers() []raft.Server {
	if r := n.raft.Load(); r != nil {
		return r.GetConfiguration().Configuration().Servers
	}
	return nil
}
