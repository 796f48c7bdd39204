package cluster

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/hashicorp/raft"

	"replicator/internal/base/codec"
	"replicator/vclock"
)

var errOutdated = errors.New("the commit was put together in an earlier term")

// fsm is Raft's state machine. The state is the journal of the current participant.
type fsm struct{ *Node }

// Apply returns nil once the journal has the entry. It waits while no region is open.
func (m fsm) Apply(l *raft.Log) any {
	if len(l.Data) < termBytes || binary.BigEndian.Uint64(l.Data) != l.Term {
		return errOutdated
	}
	var err error
	stopped := m.await(m.life, func() (applied bool) {
		applied, err = m.tryApply(l)
		return applied
	})
	if stopped != nil {
		return stopped
	}
	if err != nil {
		m.end(err) // no later entry may be applied, and no snapshot taken
	}
	return err
}

func (m fsm) tryApply(l *raft.Log) (applied bool, err error) {
	m.applying.Lock()
	defer m.applying.Unlock()
	s := m.participant.Load()
	switch {
	case s == nil:
		return false, nil
	case s.term.Load() == 0:
		err = s.follow(l)
	case s.term.Load() == l.Term && s.store != nil:
		err = s.store()
		s.store = nil
	default:
		// A former leader's dedup index still reserves identities, so the region must be reopened before it follows.
		s.Reopen(errDeposed)
		return false, nil
	}
	m.needed = s.Journal.Heads().Clock()
	return true, err
}

func (s *Participant) follow(l *raft.Log) error {
	batches, err := decodeBatches(l.Data[termBytes:], s.Journal.Heads(), s.Journal.Cuts())
	if err != nil {
		return fmt.Errorf("entry %d of the Raft log cannot be applied: %w; empty this node's data directory and start it again", l.Index, err)
	} else if len(batches) == 0 {
		return nil
	}
	return s.Follow(batches)
}

// snapshotClock is all that a Raft snapshot records: the journal's clock. A node whose journal
// is behind it asks another for a copy of the files.
type snapshotClock vclock.Clock

func encodeClock(c vclock.Clock) []byte {
	var w codec.Writer
	w.Clock(c)
	return w
}

func decodeClock(data []byte) (vclock.Clock, error) {
	r := codec.NewReader(data)
	c := r.Clock()
	return c, r.Close()
}

func (m snapshotClock) Persist(sink raft.SnapshotSink) error {
	_, err := sink.Write(encodeClock(vclock.Clock(m)))
	return err
}

func (snapshotClock) Release() {}

func (m fsm) Snapshot() (raft.FSMSnapshot, error) {
	m.applying.Lock()
	defer m.applying.Unlock()
	return snapshotClock(m.needed), m.life.Err()
}

func (m fsm) Restore(snapshot io.ReadCloser) error {
	data, err := io.ReadAll(snapshot)
	if err != nil {
		return err
	}
	needed, err := decodeClock(data)
	if err != nil {
		return err
	}
	m.applying.Lock()
	defer m.applying.Unlock()
	m.needed = needed
	if s := m.participant.Load(); s != nil && !s.covers(needed) {
		m.endStaleParticipant(s)
	}
	return nil
}

// restoreLastSnapshot must be called before Raft starts.
func (n *Node) restoreLastSnapshot() error {
	snapshots, err := n.state.List()
	if len(snapshots) == 0 {
		return err
	}
	_, content, err := n.state.Open(snapshots[0].ID)
	if err != nil {
		return err
	}
	return fsm{n}.Restore(content)
}
