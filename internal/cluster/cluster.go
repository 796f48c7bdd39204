package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"replicator/internal/base/alarm"
	"replicator/internal/base/notify"
	"replicator/internal/cluster/raftlog"
	"replicator/internal/config"
	"replicator/internal/mesh/trust"
	"replicator/internal/mesh/versions"
	"replicator/internal/storage/disk"
	"replicator/vclock"
)

const (
	raftDir = "raft"
	// Followers that hear no leader for electAfter elect another, and a leader that
	// hears no majority for that long steps down.
	electAfter = time.Second
	// tellCommitsEvery bounds how long a follower of a quiet leader waits to apply an entry.
	tellCommitsEvery = 10 * time.Millisecond
	// pollEvery is how often a node asks the others for their reports, and tests what it waits for.
	pollEvery = 200 * time.Millisecond
)

// Options configures a node.
type Options struct {
	Config config.Region
	FS     disk.FS
	Log    *slog.Logger
	// Trust is nil without TLS. Alarms is told of callers that are refused for their certificate.
	Trust  *trust.Credentials
	Alarms *alarm.Board
	// KeepLog overrides the bytes of log that are kept for nodes that lag.
	KeepLog int64
	// Supports is the highest level that this node's program supports.
	Supports versions.Level
}

// Node is one node's part in its region's Raft. It is safe for concurrent use.
type Node struct {
	opts  Options
	log   *raftlog.Log
	state *raftlog.State
	// keepLog is the bytes of the log that stay for nodes that lag.
	keepLog int64
	mux     *mux
	// client reaches the other nodes' HTTP, by their addresses.
	client *client
	// raft is nil until the node knows whether it founds the cluster or joins it.
	raft        atomic.Pointer[raft.Raft]
	participant atomic.Pointer[Participant]
	changed     notify.Signal
	hasData     atomic.Bool
	// copying counts the copies being sent, and copiedAt is when the last ended.
	copying  atomic.Int32
	copiedAt atomic.Pointer[time.Time]

	// applying is held while the journal is written, and guards needed and needsCopy.
	applying sync.Mutex
	// needed is what a journal must hold before the next entry can be applied to it.
	needed vclock.Clock
	// needsCopy is set while the journal is behind needed, which the log cannot make up for.
	needsCopy bool

	polls sync.Map // the latest poll of each other node, by name

	// life ends when the node is closed or fails, and its cause says which.
	life    context.Context
	end     context.CancelCauseFunc
	running sync.WaitGroup
	closers []io.Closer
}

var (
	errClosed   = errors.New("the node is stopping")
	errNotAlone = errors.New("belongs to a node of a cluster")
)

// Start opens the Raft files and the cluster address. The caller must Close the node.
func Start(opts Options) (_ *Node, err error) {
	n := &Node{opts: opts}
	n.life, n.end = context.WithCancelCause(context.Background())
	defer func() {
		if err != nil {
			n.end(err)
			err = errors.Join(err, n.release())
		}
	}()
	if err := n.openFiles(); err != nil {
		return nil, err
	}
	n.mux, err = newMux(opts, raft.ServerID(n.state.Server()))
	if err != nil {
		return nil, err
	}
	n.client = &client{mux: n.mux}
	n.running.Go(func() { n.mux.run(n.life) })
	n.running.Go(n.serve)
	for name := range opts.Config.Cluster.Nodes {
		if name != n.Name() {
			n.running.Go(func() { n.keepPolling(name) })
		}
	}
	n.running.Go(func() { n.end(n.run()) })
	return n, nil
}

func (n *Node) openFiles() error {
	cfg, dir := n.opts.Config, filepath.Join(n.opts.Config.DataDir, raftDir)
	if err := errors.Join(disk.OS{}.MkdirAll(dir), n.opts.FS.MkdirAll(dir)); err != nil {
		return fmt.Errorf("create the data directory: %w", err)
	}
	lock, err := disk.Lock(filepath.Join(dir, "lock"))
	if errors.Is(err, disk.ErrLocked) {
		return fmt.Errorf("the data directory %s is in use by another replicator; give each node its own data_dir", cfg.DataDir)
	} else if err != nil {
		return err
	}
	n.closers = append(n.closers, lock)
	n.state, err = raftlog.OpenState(n.opts.FS, dir, fmt.Sprintf("%s/%016x", n.Name(), rand.Uint64()))
	if err != nil {
		return err
	}
	if was := nameOf(raft.ServerID(n.state.Server())); was != n.Name() {
		return fmt.Errorf("the data directory %s belongs to node %s, not %s; correct `cluster.node` or `data_dir`", cfg.DataDir, was, n.Name())
	}
	n.keepLog, err = logToKeep(n.opts)
	if err != nil {
		return err
	}
	n.log, err = raftlog.Open(n.opts.FS, dir, n.keepLog/8)
	if err != nil {
		return err
	}
	n.closers = append(n.closers, n.log)
	_, err = disk.Size(n.opts.FS, filepath.Join(cfg.DataDir, "identity.json"))
	n.hasData.Store(!errors.Is(err, os.ErrNotExist))
	return nil
}

// CheckAlone refuses to run a node of a cluster by itself, where it would write a second history.
func CheckAlone(cfg config.Region) error {
	dir := filepath.Join(cfg.DataDir, raftDir)
	if _, err := os.Stat(dir); err != nil {
		return nil //nolint:nilerr // opening the data directory reports what is wrong with it
	}
	// Only a node of a cluster has a Raft state, so a state that cannot be read proves it too.
	if state, err := raftlog.OpenState(disk.OS{}, dir, ""); err != nil || !state.Blank() {
		return fmt.Errorf("the data directory %s %w, but the file has no `cluster`; put it back or, if the other nodes are gone for good, delete %s", cfg.DataDir, errNotAlone, dir)
	}
	return nil
}

// Name returns the node's name within its region.
func (n *Node) Name() string { return n.opts.Config.Cluster.Node }

func (n *Node) names() []string { return slices.Sorted(maps.Keys(n.opts.Config.Cluster.Nodes)) }

// Close hands over the leadership, if the node has it, and stops. No Participant may be running.
func (n *Node) Close() error {
	if r := n.raft.Load(); r != nil && n.life.Err() == nil && r.State() == raft.Leader {
		ctx, cancel := context.WithTimeout(n.life, electAfter)
		defer cancel()
		_ = n.outcome(ctx, r.LeadershipTransfer()) // or else the others hold an election
	}
	n.end(errClosed)
	n.running.Wait()
	n.client.CloseIdleConnections()
	return n.release()
}

func (n *Node) release() (err error) {
	for _, c := range n.closers {
		err = errors.Join(err, c.Close())
	}
	return err
}

// await returns when a condition holds. It tests that whenever the leader or the participant changes, and every pollEvery.
func (n *Node) await(ctx context.Context, condition func() bool) error {
	for {
		changed := n.changed.Next()
		if n.life.Err() != nil {
			return context.Cause(n.life)
		} else if condition() {
			return nil
		}
		select {
		case <-changed:
		case <-time.After(pollEvery):
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-n.life.Done():
		}
	}
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
