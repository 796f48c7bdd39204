package journal

import (
	"hash/crc32"
	"maps"
	"strings"

	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// StreamEnds returns, for each stream and topic that the journal has met, the last event of each origin.
func (j *Journal) StreamEnds() map[string]vclock.Clock {
	j.mu.RLock()
	defer j.mu.RUnlock()
	return maps.Clone(j.streams)
}

// Streams returns how many streams have events that are not trimmed, and whether the
// journal has ever met the stream or topic of the given name.
func (j *Journal) Streams(name string) (held int, met bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.held.counted || j.held.base != j.base.next {
		j.held = heldStreams{counted: true, base: j.base.next}
		for stream := range j.streams {
			if !isTopic(stream) && j.holdsStream(stream) {
				j.held.count++
			}
		}
	}
	_, met = j.streams[name]
	return j.held.count, met
}

// HoldsStream reports whether a stream has events that are not trimmed.
func (j *Journal) HoldsStream(name string) bool {
	j.mu.RLock()
	defer j.mu.RUnlock()
	return j.holdsStream(name)
}

// holdsStream needs the lock.
func (j *Journal) holdsStream(name string) bool { return !j.base.last[name].Covers(j.streams[name]) }

func isTopic(name string) bool { return strings.HasPrefix(name, "$") }

// heldStreams is the count of Streams, which is taken anew after a trim has changed the base.
type heldStreams struct {
	counted bool
	base    uint64
	count   int
}

// noteStream enters a batch that is no tick. It needs the lock.
func (j *Journal) noteStream(b *batch.Batch) {
	if !isTopic(b.Stream) && !j.holdsStream(b.Stream) {
		j.held.count++
	}
	j.streams.add(b)
}

// streamClocks holds, for each stream, the last event of each origin.
type streamClocks map[string]vclock.Clock

func (s streamClocks) add(b *batch.Batch) { s[b.Stream] = s[b.Stream].With(b.Last()) }

func (s streamClocks) merge(other streamClocks) {
	for name, clock := range other {
		s[name] = s[name].Merge(clock)
	}
}

// streamFilter is a Bloom filter of stream names.
type streamFilter [4]uint64

func filterOf(stream string) (f streamFilter) {
	if stream != "" {
		f.add(stream)
	}
	return f
}

func (f *streamFilter) add(stream string) {
	hash := crc32.ChecksumIEEE([]byte(stream))
	for _, bit := range []uint8{uint8(hash), uint8(hash >> 8)} {
		f[bit/64] |= 1 << (bit % 64)
	}
}

func (f streamFilter) mayHold(want streamFilter) bool {
	return want[0]&^f[0]|want[1]&^f[1]|want[2]&^f[2]|want[3]&^f[3] == 0
}
