package cluster

import (
	"slices"

	"github.com/hashicorp/raft"
)

// reconcile makes one change that brings Raft's servers closer to the nodes in the leader's file.
func (n *Node) reconcile(r *raft.Raft) {
	step, server, future := n.nextChange(r)
	if future == nil {
		return
	}
	if err := n.outcome(n.life, future); err == nil {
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
		case node.InSession && node.Applied+closeEnough >= r.CommitIndex():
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
