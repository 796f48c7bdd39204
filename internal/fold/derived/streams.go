// Package derived holds the streams that the fold writes. They are never shipped:
// every region computes the same events at the same positions, and a digest of
// each stream proves it. They expire with the horizon.
package derived

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"

	"replicator/internal/base/codec"
	"replicator/internal/base/tally"
	"replicator/internal/event"
	"replicator/internal/mesh/digests"
	"replicator/internal/storage/keyspace"
	"replicator/internal/storage/store"
	"replicator/vclock"
)

// The streams that all rules share.
const (
	Conflicts     = "sys.conflicts"
	Compensations = "sys.compensations"
	Rejected      = event.RejectedStream
	Late          = "sys.late"
)

// Is reports whether the fold writes a stream. A saga's is in the journal instead,
// since it must not wait for events to settle.
func Is(stream string) bool { return event.IsReserved(stream) && !strings.HasPrefix(stream, "saga.") }

type head struct {
	digests.Digest
	trimmed uint64
	dirty   bool
}

// Streams shares the fold's store and its lock.
type Streams struct {
	// Now is the log time, which the fold keeps current. It stamps what is emitted.
	Now vclock.Stamp
	// Kept is the stamp from which a rule may still read history. The fold keeps it current too.
	Kept vclock.Stamp
	// Semantics is the version in force, which the fold also keeps current.
	Semantics uint64

	store  *store.Store
	ledger *digests.Ledger
	heads  map[string]*head
	buf    codec.Writer
	tally  *tally.Tally
}

// Load returns the streams as the store holds them.
func Load(state *store.Store, ledger *digests.Ledger) (_ *Streams, err error) {
	s := &Streams{store: state, ledger: ledger, heads: map[string]*head{}}
	prefix := keyspace.DerivedHeads.Key()
	state.Scan(prefix, store.PrefixEnd(prefix), func(_, value []byte) bool {
		r, h := codec.NewReader(value), &head{}
		h.Name, h.Position, h.trimmed = r.Text(), r.Uint(), r.Uint()
		copy(h.Sum[:], r.Raw(len(h.Sum)))
		s.heads[h.Name], err = h, r.Close()
		ledger.Record(h.Digest)
		return err == nil
	})
	if err := cmp.Or(err, state.Err()); err != nil {
		return nil, fmt.Errorf("load the derived streams: %w", err)
	}
	return s, nil
}

func eventKey(stream string, position uint64) []byte {
	key := keyspace.DerivedEvents.Named(stream)
	key.Fixed(position)
	return key
}

// Emit appends an event to a stream.
func (s *Streams) Emit(stream string, e Event) {
	h := s.heads[stream]
	if h == nil {
		h = &head{Digest: digests.Digest{Name: stream}}
		s.heads[stream] = h
	}
	s.buf = s.buf[:0]
	s.buf.Stamp(s.Now)
	s.buf.Text(e.Home)
	s.buf = e.appendJSON(s.buf)
	h.Digest, h.dirty = h.Next(1, s.buf), true
	s.store.Put(eventKey(stream, h.Position), s.buf)
	s.keepQuotes(stream, h.Position, e.quotes)
	s.ledger.Record(h.Digest)
	s.count(stream, h.Position, e)
}

func emittedKey(about vclock.Stamp) codec.Writer {
	key := keyspace.Emitted.Key()
	key.Stamp(about)
	return key
}

// EmitOnce emits an event about the one with the given stamp, unless a rule that
// read that event before has emitted the same id.
func (s *Streams) EmitOnce(stream string, about vclock.Stamp, e Event) {
	if about >= s.Kept {
		key := append(emittedKey(about), e.ID[:]...)
		if _, emitted := s.store.Get(key); emitted {
			return
		}
		s.store.Put(key, nil)
	}
	s.Emit(stream, e)
}

// Extent returns how many events of a stream have been trimmed, and how many emitted.
func (s *Streams) Extent(stream string) (trimmed, length uint64) {
	if h := s.heads[stream]; h != nil {
		return h.trimmed, h.Position
	}
	return 0, 0
}

// Digests returns the digest of each stream, by name.
func (s *Streams) Digests() (all []digests.Digest) {
	for _, name := range slices.Sorted(maps.Keys(s.heads)) {
		all = append(all, s.heads[name].Digest)
	}
	return all
}

// Scan calls fn for the events after one position and up to another, until it
// returns false. An event's place holds its stamp, its home and its position.
func (s *Streams) Scan(stream string, after, last uint64, fn func(raw []byte, at vclock.Place) bool) error {
	var failure error
	err := s.Skim(stream, after, last, func(stored []byte, at vclock.Place) bool {
		var whole []byte
		whole, failure = s.Whole(stream, stored)
		return failure == nil && fn(whole, at)
	})
	return cmp.Or(err, failure)
}

// Skim is Scan for a reader that passes over most events. It gives them as they are
// stored, without their sentences and the large events that they quote. Whole adds those.
func (s *Streams) Skim(stream string, after, last uint64, fn func(stored []byte, at vclock.Place) bool) (err error) {
	if after >= last {
		return nil
	}
	s.store.Scan(eventKey(stream, after+1), eventKey(stream, last+1), func(key, value []byte) bool {
		r, at := codec.NewReader(value), vclock.Place{}
		at.Stamp, at.Origin.Region, at.Seq = r.Stamp(), r.Name(), binary.BigEndian.Uint64(key[len(key)-8:])
		raw := r.Rest()
		err = r.Close()
		return err == nil && fn(raw, at)
	})
	return cmp.Or(err, s.store.Err())
}

// Tidy trims the events stamped before the horizon, and stores each stream's head.
// Unless sent is nil, it keeps those after the position that sent gives.
func (s *Streams) Tidy(horizon vclock.Stamp, sent func(stream string) (uint64, error)) error {
	s.store.DeleteRange(emittedKey(0), emittedKey(s.Kept))
	_, err := s.Trim(sent, func(string) vclock.Stamp { return horizon })
	return err
}

// Trim is Tidy with a horizon for each stream. It returns how many events it has trimmed.
func (s *Streams) Trim(sent func(stream string) (uint64, error), horizonOf func(stream string) vclock.Stamp) (events uint64, _ error) {
	for _, name := range slices.Sorted(maps.Keys(s.heads)) {
		h, horizon := s.heads[name], horizonOf(name)
		before, last := h.trimmed, h.Position
		if sent != nil {
			position, err := sent(name)
			if err != nil {
				return 0, err
			}
			last = min(last, position)
		}
		expired, err := s.lastBefore(name, horizon, before, last)
		if err == nil {
			err = s.trimQuotes(name, before, expired)
		}
		if err != nil {
			return 0, err
		}
		h.trimmed = expired
		events += h.trimmed - before
		if h.trimmed > before {
			s.store.DeleteRange(eventKey(name, 0), eventKey(name, h.trimmed+1))
		}
		if h.trimmed > before || h.dirty {
			var w codec.Writer
			w.Text(name)
			w.Uint(h.Position)
			w.Uint(h.trimmed)
			w.Raw(h.Sum[:])
			s.store.Put(keyspace.DerivedHeads.Named(name), w)
			h.dirty = false
		}
	}
	return events, nil
}

// lastBefore returns the last position in (after, last] whose event is stamped before the horizon, or else after.
// Stamps only grow along a stream, so it bisects, and a backlog that expires at once is not read.
func (s *Streams) lastBefore(stream string, horizon vclock.Stamp, after, last uint64) (uint64, error) {
	// The first probe is the oldest event, since mostly nothing has expired.
	for probe := after + 1; after < last; probe = after + (last-after+1)/2 {
		expired := false
		err := s.Skim(stream, probe-1, probe, func(_ []byte, at vclock.Place) bool {
			expired = at.Stamp < horizon
			return false
		})
		if err != nil {
			return 0, err
		}
		if expired {
			after = probe
		} else {
			last = probe - 1
		}
	}
	return after, nil
}
