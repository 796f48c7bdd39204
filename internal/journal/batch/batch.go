// Package batch is the unit of disk and network: a run of one origin's events
// under one stamp and one clock, hash-chained to the origin's earlier batches.
// Its bytes are the same in every journal and on every link.
package batch

import (
	"crypto/sha256"
	"encoding/binary"

	"github.com/google/uuid"

	"replicator/vclock"
)

// Kind says what a batch holds.
type Kind uint8

// The kinds.
const (
	// Tick holds nothing but its stamp and clock.
	Tick Kind = iota
	// Events holds published events of one stream.
	Events
	// Control holds one record about the mesh itself. Its Stream is the
	// record's topic, which starts with "$" and so is no user's stream.
	Control
)

// Hash identifies a batch together with all earlier batches of its origin.
type Hash [sha256.Size]byte

// Short returns the form that clocks carry. It catches forks, not forgery.
func (h Hash) Short() uint64 { return binary.BigEndian.Uint64(h[:]) }

// Dep is the last batch of some origin that a region held when it made a batch.
type Dep struct {
	vclock.Dot
	ShortHash uint64
	// SettledCost is how much of that origin's Cost the region had settled.
	SettledCost uint64
}

// Batch is a decoded batch. It is shared between goroutines, and never changed.
type Batch struct {
	Kind   Kind
	Origin vclock.Origin
	// First is the number of the first event. A tick or a control record takes one number.
	First uint64
	Count int
	Stamp vclock.Stamp
	// Deps is sorted by origin, and includes the origin's own previous batch.
	Deps []Dep
	// Share is the unsettled Cost that the origin has room for, from each member.
	Share  uint64
	Stream string
	IDs    []uuid.UUID
	Hash   Hash
	// Stranded is set if the events are published again.
	Stranded *Stranded
	// Raw is the whole encoded batch.
	Raw []byte

	body []byte
}

// Last returns the batch's last event.
func (b *Batch) Last() vclock.Dot { return b.Place(b.Count - 1).Dot }

// Place returns where the i-th event stands in settled order.
func (b *Batch) Place(i int) vclock.Place {
	return vclock.Place{Stamp: b.Stamp, Dot: vclock.Dot{Origin: b.Origin, Seq: b.First + uint64(i)}}
}

// Clock returns the vector clock of the batch, which covers the batch itself.
func (b *Batch) Clock() vclock.Clock { return clockOf(b.Deps).With(b.Last()) }

// Follows reports whether the origin held d, of another batch, when it made b.
func (b *Batch) Follows(d vclock.Dot) bool { return depOn(b.Deps, d.Origin).Seq >= d.Seq }

// IndexCost is the disk space that one event is reckoned to need outside the
// journal, for its identity.
const IndexCost = 64

// Cost returns the disk space that the batch is reckoned to need in a region.
func (b *Batch) Cost() uint64 { return uint64(len(b.Raw) + IndexCost*len(b.IDs)) }

// Sum hashes the batch's own content. It is the costly half of checking Hash,
// and needs no history.
func (b *Batch) Sum() Hash { return sha256.Sum256(b.Raw[contentAt:]) }

// Chain returns the Hash of a batch with the given Sum that follows previous.
func Chain(previous, sum Hash) Hash {
	var both [2 * sha256.Size]byte
	copy(both[copy(both[:], previous[:]):], sum[:])
	return sha256.Sum256(both[:])
}

func clockOf(deps []Dep) vclock.Clock {
	c := make(vclock.Clock, len(deps))
	for i, d := range deps {
		c[i] = d.Dot
	}
	return c
}

func depOn(deps []Dep, o vclock.Origin) Dep {
	for _, d := range deps {
		if d.Origin == o {
			return d
		}
	}
	return Dep{}
}
