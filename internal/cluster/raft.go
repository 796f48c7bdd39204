package cluster

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"replicator/internal/cluster/raftlog"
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
	if err := n.recall(); err != nil {
		return err
	}
	c := raft.DefaultConfig()
	c.LocalID, c.Logger = raft.ServerID(n.state.Server()), newChatter(n.opts.Log)
	c.HeartbeatTimeout, c.ElectionTimeout, c.LeaderLeaseTimeout, c.CommitTimeout = electAfter, electAfter, electAfter, tellCommitsEvery
	c.MaxAppendEntries, c.NoLegacyTelemetry, c.ShutdownOnRemove = entriesAtOnce, true, false
	c.NoSnapshotRestoreOnStart, c.SnapshotThreshold = true, math.MaxInt64 // see recall and compact
	network := raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream: streams{n.mux.raft, n}, Logger: c.Logger, MaxPool: 3, Timeout: answerWithin, MsgpackUseNewTimeFormat: true,
		// The library's pipeline can block for ever once a follower has refused an entry,
		// and Shutdown with it. There is one commit at a time, so it would gain nothing.
		MaxRPCsInFlight: 1,
	})
	r, err := raft.NewRaft(c, machine{n}, guardedLog{n.log, n}, guardedState{n.state, n}, n.state, persistent{network, n})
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
	for ; n.life.Err() == nil; pause(n.life, lookEvery/2) {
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

// streams is Raft's stream layer.
type streams struct {
	*inlet
	node *Node
}

func (s streams) Dial(server raft.ServerAddress, _ time.Duration) (net.Conn, error) {
	m := s.node.mux
	id, address := m.resolve(server)
	conn, err := m.call(s.node.life, address, m.raftGreeting(id))
	if err != nil {
		return nil, err
	}
	return &mortalConn{conn, context.AfterFunc(s.node.life, func() { conn.Close() })}, nil
}

// mortalConn ends with the node, so that stopping waits for no silent peer.
type mortalConn struct {
	net.Conn
	forget func() bool
}

func (c *mortalConn) Close() error {
	c.forget()
	return c.Conn.Close()
}

// persistent keeps calling a node that is away. Raft's own backoff grows to 10 s,
// for which a node that has returned would get no entries.
type persistent struct {
	*raft.NetworkTransport
	node *Node
}

func (p persistent) AppendEntries(id raft.ServerID, to raft.ServerAddress, req *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) error {
	isHeartbeat := req.PrevLogEntry == 0 && len(req.Entries) == 0
	for {
		err := p.NetworkTransport.AppendEntries(id, to, req, resp)
		if err == nil || isHeartbeat || !p.node.leads(req.Term) ||
			!slices.ContainsFunc(p.node.servers(), func(s raft.Server) bool { return s.ID == id }) {
			return err
		}
		pause(p.node.life, retryEvery)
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

// halt stops the node for a failure of its disk, and ends the calling goroutine of
// Raft's, which would panic if it were given the error.
func (n *Node) halt(err error) error {
	if err != nil && !errors.Is(err, raft.ErrLogNotFound) {
		n.end(err)
		if n.raft.Load() != nil {
			runtime.Goexit()
		}
	}
	return err
}

type guardedLog struct {
	*raftlog.Log
	node *Node
}

func (g guardedLog) GetLog(index uint64, into *raft.Log) error {
	return g.node.halt(g.Log.GetLog(index, into))
}

func (g guardedLog) StoreLogs(entries []*raft.Log) error {
	return g.fail(g.Log.StoreLogs(entries))
}

func (g guardedLog) DeleteRange(from, to uint64) error { return g.fail(g.Log.DeleteRange(from, to)) }

// fail is for writes: after one has failed, what the file holds is unknown.
func (g guardedLog) fail(err error) error {
	if err != nil {
		err = fmt.Errorf("write the Raft log: %w", err)
	}
	return g.node.halt(err)
}

type guardedState struct {
	*raftlog.State
	node *Node
}

func (g guardedState) Set(key, value []byte) error { return g.node.halt(g.State.Set(key, value)) }

func (g guardedState) SetUint64(key []byte, value uint64) error {
	return g.node.halt(g.State.SetUint64(key, value))
}
