package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/hashicorp/raft"

	"replicator/internal/mesh/versions"
	"replicator/vclock"
)

const (
	reportWithin = 2 * time.Second
	maxReport    = 16 << 10
)

// report is what a node tells the others of itself.
type report struct {
	Server raft.ServerID `json:"server"`
	// Nodes is the names in its file, sorted.
	Nodes   []string `json:"nodes"`
	Founded bool     `json:"founded"`
	Founder string   `json:"founder"`
	HasData bool     `json:"has_data"`
	// InSession is set while its region is open, and entries are applied to it.
	InSession bool   `json:"seated"` // the name that released nodes send and expect
	Leading   bool   `json:"leading"`
	Applied   uint64 `json:"applied"`
	// Silence is how long ago it last heard a leader, and 0 if it leads.
	Silence time.Duration `json:"silence"`
	// Stamp is the latest in its journal.
	Stamp    vclock.Stamp   `json:"stamp"`
	Supports versions.Level `json:"supports"`
	// Refusal says why it takes no publishes although it leads.
	Refusal string `json:"refusal,omitempty"`
}

// poll is the outcome of asking a node for its report.
type poll struct {
	report
	err error
}

func (n *Node) report() report {
	r := report{Server: raft.ServerID(n.state.Server()), Nodes: n.names(), Founded: !n.state.Blank(), HasData: n.hasData.Load(), Supports: n.opts.Supports}
	r.Founder = n.founder() // after Founded, so that it is never missing beside it
	if running := n.raft.Load(); running != nil && running.State() != raft.Leader {
		r.Silence = time.Since(running.LastContact())
	}
	if s, running := n.participant.Load(), n.raft.Load(); s != nil && running != nil {
		r.InSession, r.Leading, r.Applied = true, n.leads(s.term.Load()), running.AppliedIndex()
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

func (n *Node) keepPolling(name string) {
	for ; n.life.Err() == nil; pause(n.life, pollEvery) {
		r, err := n.ask(name)
		n.polls.Store(name, poll{r, err})
	}
}

func (n *Node) lastPoll(name string) (_ poll, asked bool) {
	if name == n.Name() {
		return poll{report: n.report()}, true
	}
	h, asked := n.polls.Load(name)
	if !asked {
		return poll{}, false
	}
	return h.(poll), true
}

func (n *Node) latest(name string) (_ report, up bool) {
	h, asked := n.lastPoll(name)
	return h.report, asked && h.err == nil
}
