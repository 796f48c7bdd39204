package derived

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"iter"

	"replicator/internal/base/codec"
	"replicator/internal/event"
	"replicator/internal/storage/keyspace"
	"replicator/internal/storage/store"
	"replicator/vclock"
)

// One large event can be quoted by any number of derived ones: a winner by the report on each
// loser, a partner by each match, or a bad event by each rule that rejects it. So from semantics 2 on a
// stream stores it once, until the last of those is trimmed. They hold a reference to its place, which
// is what digests cover, and readers get the event itself.

// inlineUpTo is the size of the largest event that is copied into each that quotes it.
const inlineUpTo = 1 << 10

// A reference is a string that begins with a zero byte, which no JSON holds.
const referenceStart = "\"\x00"

// The parts of a stream's quotes.
const (
	partEvent   = 'e'
	partLastUse = 'u'
)

type quote struct {
	name      []byte
	delivered func() []byte
}

// IsLarge reports whether an event of the given size is to be quoted with Event.Refer.
func (s *Streams) IsLarge(size int) bool { return size > inlineUpTo && s.Semantics >= 2 }

// Refer returns the value that stands in e.Data for the journal's event at a place. Emit calls
// delivered if the stream does not have that event. That differs between regions, so it may decide no result.
func (e *Event) Refer(at vclock.Place, delivered func() []byte) []byte {
	var place codec.Writer
	place.Place(at)
	return e.refer(place, delivered)
}

// quoteRejected returns what stands in e.Data for an event that a rule could not use. That need not be
// the very bytes which the journal has at the place, so its reference has their checksum too.
func (s *Streams) quoteRejected(e *Event, raw []byte, at vclock.Place) []byte {
	delivered := func() []byte { return event.AppendDelivered(nil, raw, at) }
	if !s.IsLarge(len(raw)) {
		return delivered()
	}
	var id codec.Writer
	id.Place(at)
	id.Fixed(uint64(len(raw))<<32 | uint64(crc32.ChecksumIEEE(raw)))
	return e.refer(id, delivered)
}

func (e *Event) refer(id []byte, delivered func() []byte) []byte {
	name := hex.AppendEncode(nil, id)
	e.quotes = append(e.quotes, quote{name, delivered})
	return append(append([]byte(referenceStart), name...), '"')
}

// quoteKey sorts after every position of the stream.
func quoteKey(stream string, part byte, name []byte) []byte {
	return append(append(keyspace.DerivedEvents.Named(stream), 0xff, part), name...)
}

func (s *Streams) keepQuotes(stream string, position uint64, quotes []quote) {
	for _, q := range quotes {
		lastUse := quoteKey(stream, partLastUse, q.name)
		if _, kept := s.store.Get(lastUse); !kept {
			s.store.Put(quoteKey(stream, partEvent, q.name), q.delivered())
		}
		s.store.Put(lastUse, binary.BigEndian.AppendUint64(nil, position))
	}
}

// references yields each name that a stored event refers to, after the text that precedes it. The last name is nil.
func references(stored []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(text, name []byte) bool) {
		for {
			zero := bytes.IndexByte(stored, 0)
			if zero < 0 {
				yield(stored, nil)
				return
			}
			name, rest, _ := bytes.Cut(stored[zero+1:], []byte{'"'})
			if !yield(stored[:zero-1], name) {
				return
			}
			stored = rest
		}
	}
}

// trimQuotes deletes the quotes whose last use is after one position and up to another.
func (s *Streams) trimQuotes(stream string, after, last uint64) error {
	hasQuotes, uses := false, quoteKey(stream, partLastUse, nil)
	s.store.Scan(uses, store.PrefixEnd(uses), func(_, _ []byte) bool {
		hasQuotes = true
		return false
	})
	if !hasQuotes {
		return nil
	}
	var unused [][]byte
	err := s.Skim(stream, after, last, func(stored []byte, at vclock.Place) bool {
		for _, name := range references(stored) {
			if name == nil {
				break
			}
			lastUse := quoteKey(stream, partLastUse, name)
			if position, found := s.store.Get(lastUse); found && binary.BigEndian.Uint64(position) == at.Seq {
				unused = append(unused, lastUse, quoteKey(stream, partEvent, name))
			}
		}
		return true
	})
	for _, key := range unused {
		s.store.Delete(key)
	}
	return err
}

// Whole returns an event that Skim has given, as it is delivered.
func (s *Streams) Whole(stream string, stored []byte) ([]byte, error) {
	if bytes.IndexByte(stored, 0) < 0 {
		return worded(stream, stored), nil
	}
	var whole []byte
	for text, name := range references(stored) {
		whole = append(whole, text...)
		if name == nil {
			break
		}
		quoted, found := s.store.Get(quoteKey(stream, partEvent, name))
		if !found {
			return nil, cmp.Or(s.store.Err(), fmt.Errorf("the state lacks an event that %s quotes, at %s", stream, name))
		}
		whole = append(whole, quoted...)
	}
	return worded(stream, whole), nil
}
