// Package digests compares a region's rolling digests with its peers' at equal
// positions, and raises an alarm that says where they diverge.
package digests

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"sync"

	"replicator/internal/base/alarm"
	"replicator/vclock"
)

// remembered is how many of the latest digests of each name are kept, at least. A
// region that is further ahead than that leaves the comparison to its peer.
const remembered = 1024

// Digest is a named rolling hash at one position.
type Digest struct {
	Name string
	// Position counts the events that the digest covers.
	Position uint64
	Sum      [sha256.Size]byte
}

// Next returns the digest after some more events, given as their bytes or a hash of them.
func (m Digest) Next(events uint64, content ...[]byte) Digest {
	h := sha256.New()
	h.Write(m.Sum[:])
	for _, part := range content {
		h.Write(part)
	}
	h.Sum(m.Sum[:0])
	m.Position += events
	return m
}

// entry is a digest, and the stamp of the events that it added, if that is known.
type entry struct {
	Digest
	stamp vclock.Stamp
}

type series struct {
	history []entry
	peers   map[string]*comparison
}

type comparison struct {
	// awaited is a digest of the peer at a position that this region has not reached.
	awaited  *Digest
	agreed   uint64
	matched  bool
	diverged bool
	// uncompared is the stamp of the first entry after agreed, or 0 if there is none.
	uncompared vclock.Stamp
}

// Ledger is safe for concurrent use.
type Ledger struct {
	region string
	alarms *alarm.Board

	mu     sync.Mutex
	series map[string]*series
}

// NewLedger returns an empty ledger.
func NewLedger(region string, alarms *alarm.Board) *Ledger {
	return &Ledger{region: region, alarms: alarms, series: map[string]*series{}}
}

// Record notes this region's next digest.
func (l *Ledger) Record(m Digest) { l.RecordAt(m, 0) }

// RecordAt is Record with the stamp of the events that the digest adds, which Uncompared reports.
func (l *Ledger) RecordAt(m Digest, stamp vclock.Stamp) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.series[m.Name]
	if s == nil {
		s = &series{peers: map[string]*comparison{}}
		l.series[m.Name] = s
	}
	if len(s.history) == 2*remembered {
		s.history = slices.Delete(s.history, 0, remembered)
	}
	s.history = append(s.history, entry{m, stamp})
	for peer, c := range s.peers {
		c.uncompared = cmp.Or(c.uncompared, stamp)
		if theirs := c.awaited; theirs != nil && theirs.Position <= m.Position {
			c.awaited = nil
			l.compare(s, peer, *theirs)
		}
	}
}

// Latest returns the last digest of each name, sorted by name.
func (l *Ledger) Latest() []Digest {
	l.mu.Lock()
	defer l.mu.Unlock()
	latest := make([]Digest, 0, len(l.series))
	for _, name := range slices.Sorted(maps.Keys(l.series)) {
		history := l.series[name].history
		latest = append(latest, history[len(history)-1].Digest)
	}
	return latest
}

// Compare checks a peer's digest, now or when this region reaches its position.
func (l *Ledger) Compare(peer string, theirs Digest) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.series[theirs.Name]
	if s == nil {
		return
	}
	if s.peers[peer] == nil {
		s.peers[peer] = &comparison{}
	}
	c := s.peers[peer]
	if theirs.Position <= s.history[len(s.history)-1].Position {
		l.compare(s, peer, theirs)
	} else if c.awaited == nil {
		c.awaited = &theirs
	}
}

// Forget drops the comparisons with a peer that is removed, and their alarms. If it rejoins, it has another's state.
func (l *Ledger) Forget(peer string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(l.series)) {
		delete(l.series[name].peers, peer)
		l.alarms.Set(alarm.DigestMismatch, peer+" "+name, "")
	}
}

// Verdict reports whether any of a peer's digests has matched this region's, and whether any has differed.
func (l *Ledger) Verdict(peer string) (matched, diverged bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range l.series {
		if c := s.peers[peer]; c != nil {
			matched, diverged = matched || c.matched, diverged || c.diverged
		}
	}
	return matched, diverged
}

// Uncompared returns the stamp of the oldest event here that no matching digest of the peer covers, or 0 if there is none.
func (l *Ledger) Uncompared(peer string) (oldest vclock.Stamp) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range l.series {
		if c := s.peers[peer]; c != nil && c.uncompared != 0 && (oldest == 0 || c.uncompared < oldest) {
			oldest = c.uncompared
		}
	}
	return oldest
}

func (s *series) stampAfter(i int) vclock.Stamp {
	if i+1 == len(s.history) {
		return 0
	}
	return s.history[i+1].stamp
}

func (l *Ledger) compare(s *series, peer string, theirs Digest) {
	if theirs.Position < s.history[0].Position {
		return
	}
	c := s.peers[peer]
	// Regions that agree record digests at the same positions, so a missing one differs too.
	i, found := slices.BinarySearchFunc(s.history, theirs.Position, func(m entry, p uint64) int { return cmp.Compare(m.Position, p) })
	switch {
	case found && s.history[i].Digest == theirs:
		if theirs.Position >= c.agreed {
			c.agreed, c.matched, c.uncompared = theirs.Position, true, s.stampAfter(i)
		}
	case !c.diverged:
		c.diverged = true
		l.alarms.Set(alarm.DigestMismatch, peer+" "+theirs.Name, fmt.Sprintf(
			"%s and %s differ in the digest of %s: they part after event %d and by event %d; trust neither until the cause is known",
			l.region, peer, theirs.Name, c.agreed, theirs.Position))
	}
}
