package cluster

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/raft"

	"replicator/internal/base/alarm"
	"replicator/internal/base/problem"
	"replicator/internal/mesh/trust"
	"replicator/internal/mesh/versions"
)

// lagLimit is how much older than the leader's a node's last batch may be without an alarm.
const lagLimit = 5 * time.Second

// Leader returns the name of the node that leads, or "" if none is known.
func (n *Node) Leader() string {
	name, _ := n.leader()
	return name
}

func (n *Node) leader() (name, address string) {
	if r := n.raft.Load(); r != nil {
		server, _ := r.LeaderWithID()
		id, address := n.mux.resolve(server)
		return nameOf(id), address
	}
	return "", ""
}

// Ready returns a refusal unless some node is taking writes.
func (n *Node) Ready() error {
	leader := n.Leader()
	if _, inFile := n.opts.Config.Cluster.Nodes[leader]; leader != "" && !inFile {
		return nil // it is not asked for reports
	} else if r, _ := n.latest(leader); r.Leading {
		return nil
	}
	return n.errNoLeader()
}

// LeaderRefusal returns why the leader takes no publishes, which only it may know.
func (n *Node) LeaderRefusal() error {
	if r, _ := n.latest(n.Leader()); r.Refusal != "" {
		return problem.New(problem.Unavailable, "%s", r.Refusal)
	}
	return nil
}

// Supports returns what all the nodes support, and names those that support less than
// this one. A node that does not answer is taken to support the given level.
func (n *Node) Supports(assumed versions.Level) (all versions.Level, older []string) {
	all = n.opts.Supports
	for _, name := range n.names() {
		r, up := n.latest(name)
		if !up {
			r.Supports = assumed
		}
		all = all.Meet(r.Supports)
		if !r.Supports.Covers(n.opts.Supports) {
			older = append(older, name)
		}
	}
	return all, older
}

func (n *Node) errNoLeader() error {
	var away []string
	for _, name := range n.names() {
		h, asked := n.lastPoll(name)
		if refusal, refused := errors.AsType[trust.Refusal](h.err); refused {
			away = append(away, fmt.Sprintf("%s (%s)", name, refusal))
		} else if !asked || h.err != nil {
			away = append(away, name)
		}
	}
	why := "one is being elected"
	if len(away) > 0 {
		why = "node " + n.Name() + " cannot reach " + strings.Join(away, ", ")
	}
	if len(away) > 0 && n.state.Blank() {
		why += ", and a new cluster begins only once all its nodes run"
	}
	return problem.New(problem.Unavailable, "%s has no leader: %s; try again shortly, or use another region", n.opts.Config.Name, why)
}

func (n *Node) raiseAlarms(board *alarm.Board) {
	detail := ""
	if err := n.Ready(); err != nil {
		detail = err.Error()
	}
	board.Set(alarm.NoLeader, "", detail)
	servers := n.servers()
	leader, _ := n.latest(n.Leader())
	for _, name := range n.names() {
		h, asked := n.lastPoll(name)
		votes := slices.ContainsFunc(servers, func(s raft.Server) bool { return s.ID == h.Server && s.Suffrage == raft.Voter })
		detail = ""
		switch {
		case h.err != nil:
			detail = fmt.Sprintf("node %s of %s cannot reach node %s at %s: %v", n.Name(), n.opts.Config.Name, name, n.opts.Config.Cluster.Nodes[name], h.err)
		case asked && (!votes || !h.InSession || h.Stamp.Add(lagLimit) < leader.Stamp):
			detail = fmt.Sprintf("node %s of %s runs, but has yet to catch up", name, n.opts.Config.Name)
		}
		board.Set(alarm.NodeDown, name, detail)
	}
}

// Stats is where a node stands in its region's Raft.
type Stats struct {
	Leads, HasLeader               bool
	Term, Last, Committed, Applied uint64
	// Voters counts the servers with a vote, and Reachable the nodes that answer, this one included.
	Voters, Reachable int
}

// Stats never blocks. Before Raft has started, only Reachable is set.
func (n *Node) Stats() (s Stats) {
	for _, name := range n.names() {
		if _, up := n.latest(name); up {
			s.Reachable++
		}
	}
	r := n.raft.Load()
	if r == nil {
		return s
	}
	s.Leads, s.HasLeader = r.State() == raft.Leader, n.Leader() != ""
	s.Term, s.Last, s.Committed, s.Applied = r.CurrentTerm(), r.LastIndex(), r.CommitIndex(), r.AppliedIndex()
	for _, server := range n.servers() {
		if server.Suffrage == raft.Voter {
			s.Voters++
		}
	}
	return s
}
