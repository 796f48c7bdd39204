package journal

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// A block is the unit of the index and of reading: whole frames, until they
// reach either limit.
const (
	blockBytes   = 256 << 10
	blockBatches = 256
)

// extent sums up a block or a segment, so that readers can pass over it.
type extent struct {
	// clock is all that the journal held at its end.
	clock   vclock.Clock
	streams streamFilter
}

type block struct {
	extent
	from, to int64
}

// segment is one file of frames.
type segment struct {
	extent
	id   uint64
	salt uint64
	// size is where the frames end.
	size  int64
	heads batch.Heads
	// open is nil once the segment is closed, when its index is a file.
	open *openSegment
}

type openSegment struct {
	index
	began vclock.Stamp
	// tail holds the batches of the last block, and frames where each of its frames ends.
	tail   []*batch.Batch
	frames []frameEnd
}

// frameEnd lets a reader that keeps up go straight to the latest commits.
type frameEnd struct {
	clock   vclock.Clock
	batches int
}

// index is what a segment's index file holds beyond its summary.
type index struct {
	blocks []block
	last   streamClocks
}

func newSegment(id, salt uint64, before batch.Heads) *segment {
	return &segment{
		extent: extent{clock: before.Clock()}, id: id, salt: salt, size: segmentHeaderSize, heads: before,
		open: &openSegment{index: index{last: streamClocks{}}},
	}
}

// blockFull reports whether the next frame begins a new block.
func (o *openSegment) blockFull() bool {
	if len(o.blocks) == 0 {
		return true
	}
	last := o.blocks[len(o.blocks)-1]
	return last.to-last.from >= blockBytes || len(o.tail) >= blockBatches
}

// add indexes the next frame, after which the journal's heads are as given.
func (s *segment) add(batches []*batch.Batch, frameSize int, heads batch.Heads) {
	o := s.open
	if len(o.blocks) == 0 {
		o.began = batches[0].Stamp
	}
	if o.blockFull() {
		o.blocks = append(o.blocks, block{from: s.size})
		o.tail, o.frames = nil, o.frames[:0]
	}
	o.tail = append(o.tail, batches...)
	s.size += int64(frameSize)
	s.heads, s.clock = heads, heads.Clock()
	o.frames = append(o.frames, frameEnd{s.clock, len(o.tail)})
	last := &o.blocks[len(o.blocks)-1]
	last.to, last.clock = s.size, s.clock
	for _, b := range batches {
		if b.Kind != batch.Tick {
			o.last.add(b)
			last.streams.add(b.Stream)
			s.streams.add(b.Stream)
		}
	}
}

// extend returns the heads after batches, each of which must follow all that it names.
func extend(heads batch.Heads, batches []*batch.Batch, cuts batch.Cuts) (batch.Heads, error) {
	for _, b := range batches {
		if last := heads.Of(b.Origin).Seq; b.First != last+1 {
			return nil, fmt.Errorf("batch %d of %s does not follow number %d", b.First, b.Origin, last)
		}
		for _, dep := range b.Deps {
			if dep.Origin == b.Origin && dep.ShortHash != heads.Of(b.Origin).Hash.Short() {
				return nil, fmt.Errorf("batch %d of %s follows another history than the one held", b.First, b.Origin)
			}
			if !heads.Has(cuts.Clamp(dep.Dot)) {
				return nil, fmt.Errorf("batch %d of %s comes before its cause, number %d of %s", b.First, b.Origin, dep.Seq, dep.Origin)
			}
		}
		heads = heads.With(b)
	}
	return heads, nil
}

const (
	segmentSuffix = ".log"
	indexSuffix   = ".idx"
)

func (j *Journal) path(id uint64, suffix string) string {
	return filepath.Join(j.opts.Dir, fmt.Sprintf("%012d%s", id, suffix))
}

// parseName is the inverse of path. The id is 0 for any other file.
func parseName(name string) (id uint64, suffix string) {
	suffix = filepath.Ext(name)
	id, err := strconv.ParseUint(strings.TrimSuffix(name, suffix), 10, 64)
	if err != nil || suffix != segmentSuffix && suffix != indexSuffix {
		return 0, suffix
	}
	return id, suffix
}

// firstID returns the first segment that any of the sorted names belongs to, or 0.
func firstID(names []string) uint64 {
	for _, name := range names {
		if id, _ := parseName(name); id > 0 {
			return id
		}
	}
	return 0
}
