package journal

import (
	"fmt"
	"sync"
	"sync/atomic"

	"replicator/internal/journal/batch"
	"replicator/internal/storage/disk"
	"replicator/vclock"
)

// Options configures a journal.
type Options struct {
	FS  disk.FS
	Dir string
	// SegmentSize is the size at which a new file is begun. The default is 64 MiB.
	SegmentSize int64
	// Known is what the journal is known to have held. A tail that ends before
	// it is damaged, not torn.
	Known vclock.Clock
	// Random salts the checksums of each segment. The default is rand.Uint64.
	Random func() uint64
}

// Journal is safe for one appender, one trimmer and any number of readers.
type Journal struct {
	opts    Options
	changes changes
	heads   atomic.Pointer[batch.Heads]
	forks   atomic.Pointer[forks]
	// rollBefore ends the last segment early if it began before this stamp.
	rollBefore atomic.Int64
	blocks     *cache[blockKey, []*batch.Batch]
	indexes    *cache[uint64, []block]
	tail       tailFile
	unpacking  unpacking
	// holds counts those who need the files to stay. It rises only between trims.
	holds    atomic.Int32
	trimming sync.Mutex

	mu       sync.RWMutex
	base     base
	segments []*segment // consecutive; only the last is written to
	streams  streamClocks
	held     heldStreams
	ends     ends
}

// Damage reports bytes that are not what the journal wrote.
type Damage struct {
	Path   string
	Offset int64
	Cause  string
}

func (d *Damage) Error() string {
	return fmt.Sprintf("the journal is damaged in %s at offset %d: %s", d.Path, d.Offset, d.Cause)
}

// Heads returns the last durable batch of each origin.
func (j *Journal) Heads() batch.Heads { return *j.heads.Load() }

// Trimmed returns the last batch of each origin that has been trimmed.
func (j *Journal) Trimmed() batch.Heads {
	j.mu.RLock()
	defer j.mu.RUnlock()
	return j.forks.Load().visible(j.base.heads)
}

// Size returns the bytes that the segments take.
func (j *Journal) Size() (size int64) {
	j.mu.RLock()
	defer j.mu.RUnlock()
	for _, s := range j.segments {
		size += s.size
	}
	return size
}

func (j *Journal) last() *segment { return j.segments[len(j.segments)-1] }

// Close ends the journal. No Append may be under way.
func (j *Journal) Close() error { return j.tail.close() }
