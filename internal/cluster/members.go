package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/hashicorp/raft"

	"replicator/internal/base/problem"
	"replicator/internal/datadir"
	"replicator/internal/links/admission"
)

// ErrRejoin refuses `region rejoin` in a cluster.
var ErrRejoin = problem.New(problem.Conflict, "a region rejoins as one node, and then grows: stop its nodes; on the one that led, take `cluster` out of the file "+
	"and delete raft/ from the data directory; start it, and run `region rejoin` there; docs/cluster.md has the rest")

// founderKey holds the server that founded the cluster, which tells it from any other of the region.
const founderKey = "Founder"

func (n *Node) founder() string {
	id, _ := n.state.Get([]byte(founderKey)) // it reads only memory
	return string(id)
}

func (n *Node) names() []string { return slices.Sorted(maps.Keys(n.opts.Config.Cluster.Nodes)) }

// foundOrEnter returns once a node that is new to Raft knows that the cluster exists, or
// has founded it. It founds it only if every other node answers, and none knows of one.
func (n *Node) foundOrEnter() error {
	if !n.state.Blank() {
		return nil
	}
	if err := n.log.DeleteRange(0, math.MaxInt64); err != nil { // what a crash left of a founding
		return err
	}
	for ; n.life.Err() == nil; pause(n.life, retryEvery) {
		// The answers are fresh: an old one could be from before the cluster was founded.
		var withData []string
		unanimous := true
		for _, name := range n.names() {
			r, err := n.report(), error(nil)
			if name != n.Name() {
				r, err = n.ask(name)
			}
			if r.Founded && n.hasData.Load() {
				return fmt.Errorf("node %s is in a cluster already, and the data in %s is not from that cluster; keep the one that is the region, and empty the other data directories", name, n.opts.Config.DataDir)
			} else if r.Founded {
				return n.state.Set([]byte(founderKey), []byte(r.Founder))
			} else if r.HasData {
				withData = append(withData, name)
			}
			unanimous = unanimous && err == nil && slices.Equal(r.Nodes, n.names())
		}
		if len(withData) > 1 && n.hasData.Load() {
			return fmt.Errorf("the nodes %s all have data, and a cluster grows from one; keep the data directory that is the region, and empty the others", strings.Join(withData, ", "))
		}
		if unanimous && len(withData) < 2 && append(withData, n.names()[0])[0] == n.Name() {
			return n.found()
		}
	}
	return context.Cause(n.life)
}

// found makes a cluster of this node alone. The others come in as any new node does.
func (n *Node) found() error {
	cfg, id := n.opts.Config, raft.ServerID(n.state.Server())
	if !n.hasData.Load() {
		if cfg.Join {
			return errors.New("a region joins a mesh as one node, and then grows; take `cluster` out of one node's file, start that node, and put it back once the region is a member")
		}
		dir, err := datadir.Open(cfg, n.opts.FS, rand.Uint64, datadir.Tuning{})
		if err != nil {
			return err
		}
		if err := dir.Close(); err != nil {
			return err
		}
		n.hasData.Store(true)
	} else if err := n.checkRejoined(); err != nil {
		return err
	}
	alone := raft.Configuration{Servers: []raft.Server{{ID: id, Address: n.mux.addressOf(id)}}}
	if err := n.log.StoreLog(&raft.Log{Index: 1, Term: 1, Type: raft.LogConfiguration, Data: raft.EncodeConfiguration(alone)}); err != nil {
		return err
	}
	n.opts.Log.Info("founding the cluster", "node", n.Name())
	return n.state.Set([]byte(founderKey), []byte(id))
}

// checkRejoined refuses data that a rejoin is still at work on. A copy has neither the
// rejoin's note nor the old journal, so another leader would never publish what was stranded.
func (n *Node) checkRejoined() error {
	cfg := n.opts.Config
	self, _, err := datadir.Peek(cfg, n.opts.FS)
	if err != nil {
		return err
	}
	intent, intentErr := admission.Pending(n.opts.FS, cfg.DataDir, self)
	stranded, err := datadir.KeepsStranded(cfg, n.opts.FS)
	if intent != nil || stranded {
		return fmt.Errorf("%s has yet to finish its rejoin; take `cluster` out of this node's file, start it, and put it back once status shows no standby and nothing stranded", cfg.Name)
	}
	return errors.Join(intentErr, err)
}

// reconcile takes the leader one step towards the nodes that its file names.
func (n *Node) reconcile(r *raft.Raft) {
	step, server, future := n.nextChange(r)
	if future != nil && n.outcome(n.life, future) == nil {
		n.opts.Log.Info("the cluster has changed", "step", step, "server", server)
	}
}

func (n *Node) nextChange(r *raft.Raft) (step string, _ raft.ServerID, _ raft.Future) {
	servers, current, agreed := n.servers(), map[string]raft.ServerID{}, true
	for _, name := range n.names() {
		node, up := n.latest(name)
		i := slices.IndexFunc(servers, func(s raft.Server) bool { return s.ID == node.Server })
		switch {
		case !up:
		case i < 0:
			return "added", node.Server, r.AddNonvoter(node.Server, n.mux.addressOf(node.Server), 0, 0)
		case servers[i].Suffrage == raft.Voter:
			current[name] = node.Server
		case node.Seated && node.Applied+closeEnough >= r.CommitIndex():
			// The old server goes first: with both voting, the loss of the new one would end the majority.
			if old := slices.IndexFunc(servers, func(s raft.Server) bool { return nameOf(s.ID) == name && s.ID != node.Server }); old >= 0 {
				return "removed", servers[old].ID, r.RemoveServer(servers[old].ID, 0, 0)
			}
			return "given a vote", node.Server, r.AddVoter(node.Server, n.mux.addressOf(node.Server), 0, 0)
		}
		agreed = agreed && current[name] != "" && slices.Equal(node.Nodes, n.names())
	}
	for _, s := range servers {
		// A name that the file lacks goes only when all files agree, since they are edited one by one.
		if agreed && current[nameOf(s.ID)] != s.ID {
			return "removed", s.ID, r.RemoveServer(s.ID, 0, 0)
		}
	}
	return "", "", nil
}

// closeEnough is how many entries a new node may lag by when it gets its vote. It allows for the age of its report.
const closeEnough = 1024
