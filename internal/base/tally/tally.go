// Package tally counts what a node has done since its process started. Nothing that a
// region computes depends on a tally, and a tally outlasts the reopening of a region.
package tally

import (
	"maps"
	"sync"
)

// Kind is what is counted.
type Kind int

// The kinds, grouped by what they are counted by.
const (
	// By stream.
	Published Kind = iota
	Duplicates
	Settled
	Twins
	ConflictsOpened
	ConflictsResolved
	// By origin region.
	Replicated
	// By rule.
	Late
	Rejected
	// By saga.
	SagasStarted
	SagasCompleted
	SagasCompensated
	AbortsIgnored
	// By STREAM/GROUP.
	GroupDelivered
	GroupAcknowledged
	GroupDeadLetters

	kinds
)

// MaxNames bounds the names of each kind. Later ones are counted under Other, which no user can choose.
const (
	MaxNames = 1000
	Other    = "_other"
)

// Tally is safe for concurrent use. The zero value is ready, and a nil one counts nothing.
type Tally struct {
	mu       sync.Mutex
	counts   [kinds]map[string]uint64
	furthest map[string]uint64
}

// Add counts n more. With 0 it makes a name known, so that its first increase can be seen.
func (t *Tally) Add(kind Kind, name string, n uint64) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts[kind] == nil {
		t.counts[kind] = map[string]uint64{}
	}
	counts := t.counts[kind]
	if _, known := counts[name]; !known && len(counts) >= MaxNames {
		name = Other
	}
	counts[name] += n
}

// IsNew reports whether a position is the furthest yet in its sequence. A fold that is
// reopened repeats what came after its checkpoint, which must not count again.
func (t *Tally) IsNew(sequence string, position uint64) bool {
	if t == nil {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if position <= t.furthest[sequence] {
		return false
	}
	if t.furthest == nil {
		t.furthest = map[string]uint64{}
	}
	t.furthest[sequence] = position
	return true
}

// Counts returns a copy of the counts of one kind, by name.
func (t *Tally) Counts(kind Kind) map[string]uint64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.counts[kind])
}
