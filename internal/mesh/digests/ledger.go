// Package digests compares a region's rolling digests with its peers' at equal
// positions, and raises an alarm that says where they part.
package digests

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"sync"

	"replicator/internal/base/alarm"
)

// remembered is how many of each digest's latest marks are kept, at least. A
// region that is further ahead than that leaves the comparison to its peer.
const remembered = 1024

// Digest is a digest at one position.
type Digest struct {
	Name string
	// Position counts the events that the digest covers.
	Position uint64
	Sum      [sha256.Size]byte
}

// Next returns the mark after some more events, given as their bytes or a hash of them.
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

type series struct {
	marks []Digest
	peers map[string]*comparison
}

type comparison struct {
	// awaited is a mark of the peer that this region has not reached.
	awaited *Digest
	agreed  uint64
	matched bool
	parted  bool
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

// Record notes this region's next mark.
func (l *Ledger) Record(m Digest) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.series[m.Name]
	if s == nil {
		s = &series{peers: map[string]*comparison{}}
		l.series[m.Name] = s
	}
	if len(s.marks) == 2*remembered {
		s.marks = slices.Delete(s.marks, 0, remembered)
	}
	s.marks = append(s.marks, m)
	for peer, c := range s.peers {
		if theirs := c.awaited; theirs != nil && theirs.Position <= m.Position {
			c.awaited = nil
			l.compare(s, peer, *theirs)
		}
	}
}

// Latest returns the last mark of each digest, by name.
func (l *Ledger) Latest() []Digest {
	l.mu.Lock()
	defer l.mu.Unlock()
	latest := make([]Digest, 0, len(l.series))
	for _, name := range slices.Sorted(maps.Keys(l.series)) {
		marks := l.series[name].marks
		latest = append(latest, marks[len(marks)-1])
	}
	return latest
}

// Compare checks a peer's mark, now or when this region reaches its position.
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
	if c := s.peers[peer]; theirs.Position <= s.marks[len(s.marks)-1].Position {
		l.compare(s, peer, theirs)
	} else if c.awaited == nil {
		c.awaited = &theirs
	}
}

// Verdict reports whether any of a peer's marks has matched this region's, and whether any has differed.
func (l *Ledger) Verdict(peer string) (matched, parted bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range l.series {
		if c := s.peers[peer]; c != nil {
			matched, parted = matched || c.matched, parted || c.parted
		}
	}
	return matched, parted
}

func (l *Ledger) compare(s *series, peer string, theirs Digest) {
	if theirs.Position < s.marks[0].Position {
		return
	}
	c := s.peers[peer]
	// Regions that agree make marks at the same positions, so a missing one differs too.
	i, found := slices.BinarySearchFunc(s.marks, theirs.Position, func(m Digest, p uint64) int { return cmp.Compare(m.Position, p) })
	switch same := found && s.marks[i] == theirs; {
	case same:
		c.agreed, c.matched = max(c.agreed, theirs.Position), true
	case !c.parted:
		c.parted = true
		l.alarms.Set(alarm.DigestMismatch, peer+" "+theirs.Name, fmt.Sprintf(
			"%s and %s differ in the digest of %s: they part after event %d and by event %d; trust neither until the cause is known",
			l.region, peer, theirs.Name, c.agreed, theirs.Position))
	}
}
