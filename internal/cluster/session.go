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
	// Reopen has the region closed and opened again, which ends the session.
	Reopen func(cause error)
}

// Session connects a region to its node, from the region's opening to its closing.
// It begins as a follower and may become the leader, but then never follows again.
type Session struct {
	Replica
	node *Node
	// api answers the requests that followers pass on.
	api http.Handler
	// term is the one in which the session leads, or 0.
	term atomic.Uint64
	// store writes the commit that is being proposed to the journal. Node.applying guards it.
	store func() error

	// requests is held for reading by each request of another node.
	requests sync.RWMutex
	life     context.Context
}

// NewSession returns a session, which has no effect until Run.
func (n *Node) NewSession(r Replica) *Session { return &Session{Replica: r, node: n} }

// Node returns the node that the session belongs to.
func (s *Session) Node() *Node { return s.node }

// SetAPI sets what answers the requests of followers. It must come before Run.
func (s *Session) SetAPI(api http.Handler) { s.api = api }

// Run applies the log to the replica until ctx ends, and returns any failure of the node.
func (s *Session) Run(ctx context.Context) error {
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

// attach makes this the session that entries are applied to, unless its journal is too far behind.
func (s *Session) attach() {
	n := s.node
	n.applying.Lock()
	defer n.applying.Unlock()
	if !s.covers(n.needed) {
		n.endStaleSession(s)
		return
	}
	n.session.Store(s)
	n.changed.Fire()
}

func (n *Node) endStaleSession(s *Session) {
	n.needsCopy = true
	n.session.Store(nil)
	s.Reopen(errNeedsCopy)
}

// detach returns once nothing uses the replica.
func (s *Session) detach(cancel func()) {
	cancel()
	s.node.applying.Lock()
	s.node.session.Store(nil)
	s.node.applying.Unlock()
	s.requests.Lock()
	defer s.requests.Unlock()
}

func (s *Session) covers(c vclock.Clock) bool {
	return s.Journal.Heads().Clock().Covers(s.Journal.Cuts().ClampAll(c))
}

// AwaitLead returns once the node leads, and the journal has every earlier entry.
// It calls begin just before the session counts as leading.
func (s *Session) AwaitLead(ctx context.Context, begin func()) error {
	for n := s.node; ; {
		var term uint64
		err := n.await(ctx, func() bool {
			if r := n.raft.Load(); r != nil {
				term = r.CurrentTerm()
			}
			return n.leads(term) && n.session.Load() == s && n.hasEnoughVoters()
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

// Leading reports whether the session has become the leader.
func (s *Session) Leading() bool { return s.term.Load() != 0 }

// Replicate replicates a commit to the logs of a majority, and then calls store. After an
// error the commit may or may not count, and the session has ended.
func (s *Session) Replicate(ctx context.Context, batches []*batch.Batch, store func() error) error {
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
