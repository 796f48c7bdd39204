package cluster

import (
	"context"
	"errors"
	"fmt"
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

var (
	errForeignData = errors.New("is not from that cluster")
	errNotAdmitted = errors.New("a region joins a mesh as one node, and then grows; take `cluster` out of one node's file, start that node, and put it back once the region is a member")
	errRejoining   = errors.New("has yet to finish its rejoin")
)

// founderKey holds the server that founded the cluster. It tells this cluster from an earlier one of the same region.
const founderKey = "Founder"

func (n *Node) founder() string {
	id, _ := n.state.Get([]byte(founderKey)) // it reads only memory
	return string(id)
}

// foundOrEnter returns once a node that is new to Raft knows that the cluster exists, or
// has founded it. It founds it only if every other node answers, and none knows of one.
func (n *Node) foundOrEnter() error {
	if !n.state.Blank() {
		return nil
	}
	if err := n.log.DeleteRange(0, math.MaxInt64); err != nil { // a crash during found may have left an entry
		return err
	}
	for ; n.life.Err() == nil; pause(n.life, retryEvery) {
		// Each node is asked anew, since a polled report could be from before the cluster was founded.
		var withData []string
		unanimous := true
		for _, name := range n.names() {
			r, err := n.report(), error(nil)
			if name != n.Name() {
				r, err = n.ask(name)
			}
			if r.Founded && n.hasData.Load() {
				return fmt.Errorf("node %s is in a cluster already, and the data in %s %w; keep the one that is the region, and empty the other data directories", name, n.opts.Config.DataDir, errForeignData)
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
		// The founder is the node with data, or else the first by name.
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
			return errNotAdmitted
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

// checkRejoined refuses data whose rejoin is not finished. A copy has neither the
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
		return fmt.Errorf("%s %w; take `cluster` out of this node's file, start it, and put it back once status shows no standby and nothing stranded", cfg.Name, errRejoining)
	}
	return errors.Join(intentErr, err)
}
