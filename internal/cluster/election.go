package cluster

import (
	"errors"
	"slices"
	"syscall"
	"time"

	"github.com/hashicorp/raft"
)

const (
	// goneAfter replaces electAfter if the leader's address refuses connections.
	goneAfter = 200 * time.Millisecond
	// campaignApart keeps two nodes from splitting the vote.
	campaignApart = 400 * time.Millisecond
)

// electEarly starts elections sooner than Raft, which takes up to three times electAfter to
// miss a leader. Shortening that instead would depose leaders that are only busy.
func (n *Node) electEarly(r *raft.Raft, network raft.Transport) {
	var lastLeader string
	actedOn := time.Now() // the last contact with a leader after which this node has campaigned
	for ; n.life.Err() == nil; pause(n.life, retryEvery) {
		if leader := n.Leader(); leader != "" {
			lastLeader = leader
		}
		contact := r.LastContact()
		if r.State() != raft.Follower || contact.Equal(actedOn) || !n.shouldCampaign(lastLeader, contact) {
			continue
		}
		actedOn = contact
		self := raft.ServerID(n.state.Server())
		req := raft.TimeoutNowRequest{RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}}
		_ = network.TimeoutNow(self, network.LocalAddr(), &req, &raft.TimeoutNowResponse{}) // or else Raft's own timer fires
	}
}

// shouldCampaign requires that a majority has lost the leader too, since this election has no pre-vote.
func (n *Node) shouldCampaign(leader string, contact time.Time) bool {
	patience := electAfter
	if h, _ := n.lastPoll(leader); errors.Is(h.err, syscall.ECONNREFUSED) {
		patience = goneAfter
	}
	if time.Since(contact) < patience {
		return false
	}
	voters, missing := 0, []string{}
	for _, s := range n.servers() {
		if s.Suffrage != raft.Voter {
			continue
		}
		voters++
		if r, _ := n.latest(nameOf(s.ID)); r.Server == s.ID && r.Silence >= patience/2 {
			missing = append(missing, nameOf(s.ID))
		}
	}
	slices.Sort(missing)
	rank := slices.Index(missing, n.Name())
	if contact.IsZero() {
		return rank == 0 && voters == 1 // a founder
	}
	return rank >= 0 && 2*len(missing) > voters && time.Since(contact) >= patience+time.Duration(rank)*campaignApart
}
