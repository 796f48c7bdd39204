package journal

import (
	"slices"
	"sort"

	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// indexCost is what reading the index of a closed segment counts for in Stretch.Cost.
const indexCost = 64 << 10

// BackReader reads one stream against live order, down to the oldest batch that is retained.
// Like a Reader, it has a vector clock for its position, and holds no resource but memory.
type BackReader struct {
	j      *Journal
	stream string
	left   vclock.Clock
	// closed is the index of the segment with the id closedID.
	closed   index
	closedID uint64
}

// Stretch is what one call of Previous has read.
type Stretch struct {
	// Batches are the stream's, newest first. The last events of a batch may lie outside the clock that Left returned before the step.
	Batches []*batch.Batch
	// Cost is about how many bytes the step has read.
	Cost int
}

// NewBackReader reads the batches of a stream that begin within a clock.
func (j *Journal) NewBackReader(stream string, within vclock.Clock) *BackReader {
	j.mu.RLock()
	defer j.mu.RUnlock()
	return &BackReader{j: j, stream: stream, left: within.Meet(j.streams[stream])}
}

// Left covers the stream's events that have yet to be read.
func (r *BackReader) Left() vclock.Clock { return r.left }

// Previous reads at most one index and one block. It returns nil when nothing retained is left.
func (r *BackReader) Previous() (*Stretch, error) {
	s, start, ix, tail := r.segment()
	if s == nil {
		return nil, nil
	}
	out := &Stretch{}
	if ix.blocks == nil {
		// The index is read from its file: a cached one does not list the segment's streams,
		// and the segment's filter passes everything when there are many.
		if r.closedID != s.id {
			var err error
			_, r.closed, err = r.j.readIndex(s.id)
			if err != nil {
				return out, r.j.explain(s.id, err)
			}
			r.closedID, out.Cost = s.id, indexCost
		}
		ix = r.closed
	}
	wanted, filter := r.left.Meet(ix.last[r.stream]), filterOf(r.stream)
	n := sort.Search(len(ix.blocks)-1, func(i int) bool { return ix.blocks[i].clock.Covers(wanted) })
	for n >= 0 && !ix.blocks[n].streams.mayHold(filter) {
		n--
	}
	if n < 0 || start.Covers(wanted) {
		r.left = r.left.Meet(start)
		return out, nil
	}
	batches, cached := tail, tail != nil && n == len(ix.blocks)-1
	if !cached {
		batches, cached = r.j.blocks.get(blockKey{s.id, n})
	}
	if !cached {
		// The block is not put in the cache, since a long search would evict what the fold and the links need.
		var err error
		batches, err = r.j.readBlock(s.id, s.salt, ix.blocks[n])
		if err != nil {
			return out, r.j.explain(s.id, err)
		}
	}
	cuts := r.j.Cuts()
	for _, b := range slices.Backward(batches) {
		if b.Stream == r.stream && r.left.Has(b.Place(0).Dot) && !cuts.Void(b.Last()) {
			out.Batches = append(out.Batches, b)
		}
	}
	out.Cost += blockWeight(ix.blocks[n], batches)
	if n > 0 {
		start = ix.blocks[n-1].clock
	}
	r.left = r.left.Meet(start)
	return out, nil
}

// segment returns the last segment that may hold something to read, and the clock at its
// start. If it is open, there is also a copy of its index, and its last block.
func (r *BackReader) segment() (_ *segment, start vclock.Clock, ix index, tail []*batch.Batch) {
	j, filter := r.j, filterOf(r.stream)
	j.mu.RLock()
	defer j.mu.RUnlock()
	i := sort.Search(len(j.segments)-1, func(i int) bool { return j.segments[i].clock.Covers(r.left) })
	for i >= 0 && !j.segments[i].streams.mayHold(filter) {
		i--
	}
	start = j.base.heads.Clock()
	if i < 0 || start.Covers(r.left) {
		return nil, nil, index{}, nil
	}
	if i > 0 {
		start = j.segments[i-1].clock
	}
	s := j.segments[i]
	if s.open != nil {
		ix, tail = index{slices.Clone(s.open.blocks), streamClocks{r.stream: s.open.last[r.stream]}}, s.open.tail
	}
	return s, start, ix, tail
}
