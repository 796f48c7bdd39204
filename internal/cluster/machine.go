package cluster

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/hashicorp/raft"

	"replicator/internal/base/codec"
	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// An entry is the term in which its commit was put together, and then the batches.
const termBytes = 8

func encodeEntry(term uint64, batches []*batch.Batch) []byte {
	size := termBytes
	for _, b := range batches {
		size += len(b.Raw)
	}
	data := binary.BigEndian.AppendUint64(make([]byte, 0, size), term)
	for _, b := range batches {
		data = append(data, b.Raw...)
	}
	return data
}

// decodeBatches checks the hashes too, so that nothing that changed on its way is stored.
func decodeBatches(data []byte, held batch.Heads, cuts batch.Cuts) (batches []*batch.Batch, err error) {
	for len(data) > 0 {
		b, err := batch.Decode(data)
		if err != nil {
			return nil, err
		}
		batches, data = append(batches, b), data[len(b.Raw):]
	}
	// Entries come again after a start, and after a copy that is ahead of the log.
	if !slices.ContainsFunc(batches, func(b *batch.Batch) bool { return !held.Has(cuts.Clamp(b.Last())) }) {
		return nil, nil
	}
	for _, b := range batches {
		if h := held.Of(b.Origin); b.First != h.Seq+1 || b.Hash != batch.Chain(h.Hash, b.Sum()) {
			return nil, fmt.Errorf("batch %d of %s does not extend the history that this node holds, which ends at %d", b.First, b.Origin, h.Seq)
		}
		held = held.With(b)
	}
	return batches, nil
}

var errOutdated = errors.New("the commit was put together in an earlier term")

// machine is Raft's state machine. The state is the journal of whoever has the seat.
type machine struct{ *Node }

// Apply returns nil once the journal has the entry. It waits while no region is open.
func (m machine) Apply(l *raft.Log) any {
	if len(l.Data) < termBytes || binary.BigEndian.Uint64(l.Data) != l.Term {
		return errOutdated
	}
	var err error
	if stopped := m.await(m.life, func() (applied bool) {
		applied, err = m.tryApply(l)
		return applied
	}); stopped != nil {
		return stopped
	}
	if err != nil {
		m.end(err) // no later entry may be applied, and no snapshot taken
	}
	return err
}

func (m machine) tryApply(l *raft.Log) (applied bool, err error) {
	m.applying.Lock()
	defer m.applying.Unlock()
	s := m.session.Load()
	switch {
	case s == nil:
		return false, nil
	case s.term.Load() == 0:
		err = s.follow(l)
	case s.term.Load() == l.Term && s.store != nil:
		err, s.store = s.store(), nil
	default:
		// A leader's index has reservations, so only the region's next life may follow.
		s.Reopen(errDeposed)
		return false, nil
	}
	m.needed = s.Journal.Heads().Clock()
	return true, err
}

func (s *Session) follow(l *raft.Log) error {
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

func (m machine) Snapshot() (raft.FSMSnapshot, error) {
	m.applying.Lock()
	defer m.applying.Unlock()
	return snapshotClock(m.needed), m.life.Err()
}

func (m machine) Restore(snapshot io.ReadCloser) error {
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
	if s := m.session.Load(); s != nil && !s.holds(needed) {
		m.endStaleSession(s)
	}
	return nil
}

// recall restores the last snapshot before Raft starts.
func (n *Node) recall() error {
	snapshots, err := n.state.List()
	if len(snapshots) == 0 {
		return err
	}
	_, content, err := n.state.Open(snapshots[0].ID)
	if err != nil {
		return err
	}
	return machine{n}.Restore(content)
}
