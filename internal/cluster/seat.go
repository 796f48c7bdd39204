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
	errDeposed = errors.New("its node no longer leads")
	errLacking = errors.New("its node is too far behind, and needs a copy from another")
)

// Replica is what one life of a region offers its node.
type Replica struct {
	Self    vclock.Origin
	Journal *journal.Journal
	Alarms  *alarm.Board
	// Follow stores a commit that another writer has put together.
	Follow   func([]*batch.Batch) error
	Snapshot func() (*datadir.Snapshot, error)
	// Refusal says what keeps this node from taking publishes, apart from the cluster.
	Refusal func() error
	// Reopen ends this life, and asks for another.
	Reopen func(cause error)
}

// Session is one life of a region in its node. It begins as a follower, may come to
// lead, and then never follows again.
type Session struct {
	Replica
	node *Node
	// api answers the requests that followers pass on.
	api http.Handler
	// term is the one in which the seat leads, or 0.
	term atomic.Uint64
	// store belongs to the proposal under way. The node's applying guards it.
	store func() error

	// visits is held for reading by each request of another node.
	visits sync.RWMutex
	life   context.Context
}

// NewSession returns a seat that is not yet taken.
func (n *Node) NewSession(r Replica) *Session { return &Session{Replica: r, node: n} }

// Node returns the node that the seat is in.
func (s *Session) Node() *Node { return s.node }

// Offer sets what answers the requests of followers. It must come before Run.
func (s *Session) Offer(api http.Handler) { s.api = api }

// Run applies the log to the replica until ctx ends, and returns any failure of the node.
func (s *Session) Run(ctx context.Context) error {
	n := s.node
	ctx, leave := context.WithCancel(ctx)
	s.life = ctx
	defer s.leave(leave)
	s.take()
	return n.await(ctx, func() bool {
		if term := s.term.Load(); term != 0 && !n.leads(term) {
			s.Reopen(errDeposed)
		}
		n.raiseAlarms(s.Alarms)
		return false
	})
}

func (s *Session) take() {
	n := s.node
	n.applying.Lock()
	defer n.applying.Unlock()
	if !s.holds(n.needed) {
		n.endStaleSession(s)
		return
	}
	n.session.Store(s)
	n.changed.Fire()
}

func (n *Node) endStaleSession(s *Session) {
	n.lacking = true
	n.session.Store(nil)
	s.Reopen(errLacking)
}

// leave returns once nothing uses the replica.
func (s *Session) leave(cancel func()) {
	cancel()
	s.node.applying.Lock()
	s.node.session.Store(nil)
	s.node.applying.Unlock()
	s.visits.Lock()
	defer s.visits.Unlock()
}

func (s *Session) holds(c vclock.Clock) bool {
	return s.Journal.Heads().Clock().Covers(s.Journal.Cuts().ClampAll(c))
}

// AwaitLead returns once the node leads, and the journal has every earlier entry.
// It calls begin just before the seat counts as leading.
func (s *Session) AwaitLead(ctx context.Context, begin func()) error {
	for n := s.node; ; {
		var term uint64
		if err := n.await(ctx, func() bool {
			if r := n.raft.Load(); r != nil {
				term = r.CurrentTerm()
			}
			return n.leads(term) && n.session.Load() == s && n.hasEnoughVoters()
		}); err != nil {
			return err
		}
		if n.outcome(ctx, n.raft.Load().Barrier(0)) == nil && n.leads(term) {
			s.beginTerm(term, begin)
			return nil
		} else if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
}

func (s *Session) beginTerm(term uint64, begin func()) {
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

// Leading reports whether the seat has come to lead.
func (s *Session) Leading() bool { return s.term.Load() != 0 }

// Agree has a majority log a commit, and then calls store. After an error the commit
// may or may not count, and this life of the region has ended.
func (s *Session) Agree(ctx context.Context, batches []*batch.Batch, store func() error) error {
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

func (s *Session) setStore(store func() error) {
	s.node.applying.Lock()
	defer s.node.applying.Unlock()
	s.store = store
}
