package journal

import (
	"hash/crc32"
	"maps"

	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// StreamEnds returns, for each stream and topic that the journal has met, the last event of each origin.
func (j *Journal) StreamEnds() map[string]vclock.Clock {
	j.mu.RLock()
	defer j.mu.RUnlock()
	return maps.Clone(j.streams)
}

// Streams returns how many streams the journal has met, and whether name is one.
func (j *Journal) Streams(name string) (count int, known bool) {
	j.mu.RLock()
	defer j.mu.RUnlock()
	_, known = j.streams[name]
	return len(j.streams), known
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
