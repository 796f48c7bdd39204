package journal

import (
	"errors"
	"sort"

	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// ErrTrimmed reports that something a reader has yet to read is gone.
var ErrTrimmed = errors.New("it has been trimmed from the journal")

// Query selects batches. A zero field selects all.
type Query struct {
	Origin vclock.Origin
	Stream string
}

// Reader reads batches in live order. It belongs to one goroutine, and holds
// no resource but memory.
//
// Its only position is a vector clock. Because every prefix of the journal has
// a larger clock than the one before, a binary search finds the first block
// that the reader has not passed, in this region or in any other.
type Reader struct {
	j      *Journal
	query  Query
	filter streamFilter
	passed vclock.Clock
	// rest holds the batches of the current block that have not been looked at,
	// and restEnd the journal's clock after them.
	rest    []*batch.Batch
	restEnd vclock.Clock
	current *batch.Batch
	// cuts is the journal's, unless the reader is one that sees void batches.
	cuts     batch.Cuts
	seesVoid bool
}

// NewReader reads the batches that q selects and from does not wholly cover.
func (j *Journal) NewReader(from vclock.Clock, q Query) *Reader {
	return &Reader{j: j, query: q, filter: filterOf(q.Stream), passed: from}
}

// Passed covers where the reader began and all that it has passed, but not the
// batch that Next returned last. If the query names an origin, only that
// origin's entry means anything.
func (r *Reader) Passed() vclock.Clock { return r.passed }

// Next returns the next batch, or nil at the end of the journal. It may be
// called again when there is more.
func (r *Reader) Next() (*batch.Batch, error) {
	if r.current != nil {
		r.passed, r.current = r.passed.With(r.current.Last()), nil
	}
	for {
		if !r.seesVoid {
			r.cuts = r.j.Cuts()
		}
		for len(r.rest) > 0 {
			b := r.rest[0]
			r.rest = r.rest[1:]
			switch {
			case r.query.Origin.Region != "" && b.Origin != r.query.Origin, r.passed.Has(b.Last()), r.cuts.Void(b.Last()):
			case r.query.Stream != "" && b.Stream != r.query.Stream:
				r.passed = r.passed.With(b.Last())
			default:
				r.current = b
				return b, nil
			}
		}
		r.pass(r.restEnd)
		r.rest, r.restEnd = nil, nil
		if more, err := r.seek(); !more || err != nil {
			return nil, err
		}
	}
}

func (r *Reader) covers(c vclock.Clock) bool {
	c = r.cuts.ClampAll(c)
	if o := r.query.Origin; o.Region != "" {
		return r.passed.Get(o) >= c.Get(o)
	}
	return r.passed.Covers(c)
}

func (r *Reader) pass(c vclock.Clock) {
	c = r.cuts.ClampAll(c)
	if o := r.query.Origin; o.Region != "" {
		r.passed = r.passed.With(vclock.Dot{Origin: o, Seq: c.Get(o)})
	} else {
		r.passed = r.passed.Merge(c)
	}
}

// find returns the first of n extents that may hold something to read, or n.
// It passes those before it.
func (r *Reader) find(n int, at func(int) *extent) int {
	i := sort.Search(n, func(i int) bool { return !r.covers(at(i).clock) })
	for i < n && !at(i).streams.mayHold(r.filter) {
		i++
	}
	if i > 0 {
		r.pass(at(i - 1).clock)
	}
	return i
}

// seek moves toward the next block worth reading, and reports whether Next
// should look again.
func (r *Reader) seek() (more bool, err error) {
	s, key, b, err := r.seekInMemory()
	if s == nil || err != nil {
		return r.rest != nil, err
	}
	if b.to == 0 {
		var blocks []block
		blocks, err = r.j.blocksOf(s.id)
		if err == nil {
			key.block = r.findBlock(blocks)
			if key.block == len(blocks) {
				return true, nil
			}
			b = blocks[key.block]
		}
	}
	if err == nil {
		r.rest, err = r.j.batchesOf(key, s.salt, b)
	}
	if err != nil {
		return true, r.j.explain(s.id, err)
	}
	r.restEnd = b.clock
	return true, nil
}

func (r *Reader) findBlock(blocks []block) int {
	return r.find(len(blocks), func(i int) *extent { return &blocks[i].extent })
}

// unread returns the last block's batches, less the commits that the reader has wholly passed.
func (r *Reader) unread(o *openSegment) []*batch.Batch {
	if i := sort.Search(len(o.frames), func(i int) bool { return !r.covers(o.frames[i].clock) }); i > 0 {
		return o.tail[o.frames[i-1].batches:]
	}
	return o.tail
}

// seekInMemory does the part of seek that needs the lock. It returns the
// segment to load from, if any, and the block too if its index is in memory.
func (r *Reader) seekInMemory() (*segment, blockKey, block, error) {
	j := r.j
	j.mu.RLock()
	defer j.mu.RUnlock()
	if stream := r.query.Stream; stream == "" {
		if !r.covers(j.base.heads.Clock()) {
			return nil, blockKey{}, block{}, ErrTrimmed
		}
	} else if !r.covers(j.base.last[stream]) {
		return nil, blockKey{}, block{}, ErrTrimmed
	} else if r.covers(j.streams[stream]) {
		r.pass(j.last().clock)
		return nil, blockKey{}, block{}, nil
	}
	i := r.find(len(j.segments), func(i int) *extent { return &j.segments[i].extent })
	if i == len(j.segments) {
		return nil, blockKey{}, block{}, nil
	}
	s := j.segments[i]
	if s.open == nil {
		return s, blockKey{segment: s.id}, block{}, nil
	}
	switch n := r.findBlock(s.open.blocks); len(s.open.blocks) - n {
	case 0:
	case 1:
		r.rest, r.restEnd = r.unread(s.open), s.clock
	default:
		return s, blockKey{s.id, n}, s.open.blocks[n], nil
	}
	return nil, blockKey{}, block{}, nil
}

// Find returns the batch that holds an event, or nil if it is not held yet.
func (j *Journal) Find(d vclock.Dot) (*batch.Batch, error) {
	before := vclock.Clock(nil).With(vclock.Dot{Origin: d.Origin, Seq: d.Seq - 1})
	return j.NewReader(before, Query{Origin: d.Origin}).Next()
}
