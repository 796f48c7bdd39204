package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"replicator/internal/base/alarm"
	"replicator/internal/datadir"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/vclock"
)

var (
	errDeposed   = errors.New("its node no longer leads")
	errNeedsCopy = errors.New("its node is too far behind, and needs a copy from another")
)

// Replica is what an open region gives its node to work with.
type Replica struct {
	Self    vclock.Origin
	Journal *journal.Journal
	Alarms  *alarm.Board
	// Follow stores a commit that the leader has built.
	Follow   func([]*batch.Batch) error
	Snapshot func() (*datadir.Snapshot, error)
	// Refusal says what keeps this node from taking publishes, apart from the cluster.
	Refusal func() error
	// Reopen has the region closed and opened again, which ends the participant.
	Reopen func(cause error)
}

// Participant connects a region to its node, from the region's opening to its closing.
// It begins as a follower and may become the leader, but then never follows again.
type Participant struct {
	Replica
	node *Node
	// api answers the requests that followers pass on.
	api http.Handler
	// term is the one in which the participant leads, or 0.
	term atomic.Uint64
	// store writes the commit that is being proposed to the journal. Node.applying guards it.
	store func() error

	// requests is held for reading by each request of another node.
	requests sync.RWMutex
	life     context.Context
}

// NewParticipant returns a participant, which has no effect until Run.
func (n *Node) NewParticipant(r Replica) *Participant { return &Participant{Replica: r, node: n} }

// Node returns the node that the participant belongs to.
func (s *Participant) Node() *Node { return s.node }

// SetAPI sets what answers the requests of followers. It must come before Run.
func (s *Participant) SetAPI(api http.Handler) { s.api = api }

// Run applies the log to the replica until ctx ends, and returns any failure of the node.
func (s *Participant) Run(ctx context.Context) error {
	n := s.node
	ctx, cancel := context.WithCancel(ctx)
	s.life = ctx
	defer s.detach(cancel)
	s.attach()
	return n.await(ctx, func() bool {
		if term := s.term.Load(); term != 0 && !n.leads(term) {
			s.Reopen(errDeposed)
		}
		n.raiseAlarms(s.Alarms)
		return false
	})
}

// attach makes this the participant that entries are applied to, unless its journal is too far behind.
func (s *Participant) attach() {
	n := s.node
	n.applying.Lock()
	defer n.applying.Unlock()
	if !s.covers(n.needed) {
		n.endStaleParticipant(s)
		return
	}
	n.participant.Store(s)
	n.changed.Fire()
}

func (n *Node) endStaleParticipant(s *Participant) {
	n.needsCopy = true
	n.participant.Store(nil)
	s.Reopen(errNeedsCopy)
}

// detach returns once nothing uses the replica.
func (s *Participant) detach(cancel func()) {
	cancel()
	s.node.applying.Lock()
	s.node.participant.Store(nil)
	s.node.applying.Unlock()
	s.requests.Lock()
	defer s.requests.Unlock()
}

func (s *Participant) covers(c vclock.Clock) bool {
	return s.Journal.Heads().Clock().Covers(s.Journal.Cuts().ClampAll(c))
}

// AwaitLead returns once the node leads, and the journal has every earlier entry.
// It calls begin just before the participant counts as leading.
func (s *Participant) AwaitLead(ctx context.Context, begin func()) error {
	for n := s.node; ; {
		var term uint64
		err := n.await(ctx, func() bool {
			if r := n.raft.Load(); r != nil {
				term = r.CurrentTerm()
			}
			return n.leads(term) && n.participant.Load() == s && n.hasEnoughVoters()
		})
		if err != nil {
			return err
		}
		err = n.outcome(ctx, n.raft.Load().Barrier(0))
		if err == nil && n.leads(term) {
			s.beginTerm(term, begin)
			return nil
		} else if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
}

func (s *Participant) beginTerm(term uint64, begin func()) {
	s.node.applying.Lock()
	defer s.node.applying.Unlock()
	begin()
	s.term.Store(term)
}

// hasEnoughVoters keeps a founder from acknowledging what is on its own disk only.
func (n *Node) hasEnoughVoters() bool {
	voters := 0
	for _, s := range n.servers() {
		if s.Suffrage == raft.Voter {
			voters++
		}
	}
	return voters > 1
}

// Leading reports whether the participant has become the leader.
func (s *Participant) Leading() bool { return s.term.Load() != 0 }

// Replicate replicates a commit to the logs of a majority, and then calls store. After an
// error the commit may or may not count, and the participant has ended.
func (s *Participant) Replicate(ctx context.Context, batches []*batch.Batch, store func() error) error {
	if len(batches) == 0 {
		return store()
	}
	n := s.node
	s.setStore(store)
	defer s.setStore(nil)
	future := n.raft.Load().Apply(encodeEntry(s.term.Load(), batches), 0)
	err := n.outcome(ctx, future)
	if err == nil {
		err, _ = future.Response().(error)
	}
	if err != nil && n.life.Err() == nil && ctx.Err() == nil {
		err = fmt.Errorf("%w: %w", errDeposed, err)
		s.Reopen(err)
	}
	return err
}

func (s *Participant) setStore(store func() error) {
	s.node.applying.Lock()
	defer s.node.applying.Unlock()
	s.store = store
}
