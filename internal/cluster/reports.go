package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/raft"

	"replicator/internal/base/alarm"
	"replicator/internal/base/problem"
	"replicator/internal/mesh/trust"
	"replicator/internal/mesh/versions"
	"replicator/vclock"
)

const (
	reportWithin = 2 * time.Second
	maxReport    = 16 << 10
	// lagLimit is how much older than the leader's a node's last batch may be without an alarm.
	lagLimit = 5 * time.Second
)

// report is what a node tells the others of itself.
type report struct {
	Server raft.ServerID `json:"server"`
	// Nodes is the names in its file, sorted.
	Nodes   []string `json:"nodes"`
	Founded bool     `json:"founded"`
	Founder string   `json:"founder"`
	HasData bool     `json:"has_data"`
	Seated  bool     `json:"seated"`
	Leading bool     `json:"leading"`
	Applied uint64   `json:"applied"`
	// Silence is how long ago it last heard a leader, and 0 if it leads.
	Silence time.Duration `json:"silence"`
	// Stamp is the latest in its journal.
	Stamp    vclock.Stamp   `json:"stamp"`
	Supports versions.Level `json:"supports"`
	// Refusal says why it takes no publishes although it leads.
	Refusal string `json:"refusal,omitempty"`
}

type hearing struct {
	report
	err error
}

func (n *Node) report() report {
	r := report{Server: raft.ServerID(n.state.Server()), Nodes: n.names(), Founded: !n.state.Blank(), HasData: n.hasData.Load(), Supports: n.opts.Supports}
	r.Founder = n.founder() // after Founded, so that it is never missing beside it
	if running := n.raft.Load(); running != nil && running.State() != raft.Leader {
		r.Silence = time.Since(running.LastContact())
	}
	if s, running := n.session.Load(), n.raft.Load(); s != nil && running != nil {
		r.Seated, r.Leading, r.Applied = true, n.leads(s.term.Load()), running.AppliedIndex()
		r.Stamp = s.Journal.Heads().Stamp()
		if err := s.Refusal(); err != nil && r.Leading {
			r.Refusal = err.Error()
		}
	}
	return r
}

// get asks another node for something on its cluster address. The caller closes the answer.
func (n *Node) get(ctx context.Context, address, path string) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+path, nil)
	if err != nil {
		return nil, err
	}
	resp, err := n.client.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode != http.StatusOK {
		defer resp.Body.Close()
		why, _ := io.ReadAll(io.LimitReader(resp.Body, maxReport))
		return nil, fmt.Errorf("it answers %.300q", strings.TrimSpace(string(why)))
	}
	return resp.Body, nil
}

func (n *Node) ask(name string) (r report, err error) {
	ctx, cancel := context.WithTimeout(n.life, reportWithin)
	defer cancel()
	body, err := n.get(ctx, n.opts.Config.Cluster.Nodes[name], reportPath)
	if err != nil {
		return r, err
	}
	defer body.Close()
	if err := json.NewDecoder(io.LimitReader(body, maxReport)).Decode(&r); err != nil {
		return report{}, err
	}
	if nameOf(r.Server) != name {
		return report{}, fmt.Errorf("that address leads to node %.64q; correct `cluster.nodes`", nameOf(r.Server))
	}
	// Raft would take two logs for one wherever their terms happen to be equal.
	if own := n.founder(); own != "" && r.Founder != "" && r.Founder != own {
		return report{}, errors.New("their clusters were founded apart; empty the data directory of the node that is left from the earlier one")
	}
	return r, nil
}

func (n *Node) listenTo(name string) {
	for ; n.life.Err() == nil; pause(n.life, lookEvery) {
		r, err := n.ask(name)
		n.heard.Store(name, hearing{r, err})
	}
}

func (n *Node) hearingOf(name string) (_ hearing, asked bool) {
	if name == n.Name() {
		return hearing{report: n.report()}, true
	}
	h, asked := n.heard.Load(name)
	if !asked {
		return hearing{}, false
	}
	return h.(hearing), true
}

func (n *Node) latest(name string) (_ report, up bool) {
	h, asked := n.hearingOf(name)
	return h.report, asked && h.err == nil
}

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
		h, asked := n.hearingOf(name)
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
		h, asked := n.hearingOf(name)
		votes := slices.ContainsFunc(servers, func(s raft.Server) bool { return s.ID == h.Server && s.Suffrage == raft.Voter })
		detail = ""
		switch {
		case h.err != nil:
			detail = fmt.Sprintf("node %s of %s cannot reach node %s at %s: %v", n.Name(), n.opts.Config.Name, name, n.opts.Config.Cluster.Nodes[name], h.err)
		case asked && (!votes || !h.Seated || h.Stamp.Add(lagLimit) < leader.Stamp):
			detail = fmt.Sprintf("node %s of %s runs, but has yet to catch up", name, n.opts.Config.Name)
		}
		board.Set(alarm.NodeDown, name, detail)
	}
}
