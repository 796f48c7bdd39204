package journal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"replicator/internal/journal/batch"
	"replicator/internal/storage/disk"
	"replicator/vclock"
)

// Checked is what Check has read.
type Checked struct {
	Segments, Batches int
	// Stored includes the batches that are void. It can be relied on only if Whole is
	// set: every batch was read, and follows its causes.
	Stored, Trimmed vclock.Clock
	Whole           bool
	// Last and End are the file and the offset at which the journal ends.
	Last string
	End  int64
	// Torn is set if a commit that was never acknowledged follows End.
	Torn bool
}

type checker struct {
	Checked
	j      *Journal
	report func(*Damage)
	// chained is set while heads is known, so that the next batch can be checked against it.
	chained bool
	heads   batch.Heads
}

// Check reads every frame, hash and index of a journal that is not open, and changes
// nothing. It reports each damage, and goes on past it.
func Check(ctx context.Context, fsys disk.FS, dir string, report func(*Damage)) (Checked, error) {
	j := &Journal{opts: Options{FS: fsys, Dir: dir}}
	c := &checker{Checked: Checked{Whole: true}, j: j, report: report, chained: true}
	names, err := fsys.List(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return c.Checked, err
	}
	first := max(1, firstID(names))
	j.base, err = j.readBase()
	switch {
	case err == nil:
		first = j.base.next
	case errors.Is(err, fs.ErrNotExist) && first > 1:
		err = &Damage{j.basePath(), 0, "the file is missing, or else the first segments are"}
	case errors.Is(err, fs.ErrNotExist):
		err = nil
	}
	if err := errors.Join(c.broken(err), c.broken(j.readCuts())); err != nil {
		return c.Checked, err
	}
	c.heads = j.base.heads
	last := j.base.next
	for _, name := range names {
		if id, suffix := parseName(name); id > 0 && suffix == indexSuffix {
			last = max(last, id+1)
		} else {
			last = max(last, id)
		}
	}
	for id := first; id <= last; id++ {
		if err := errors.Join(c.broken(c.segment(id, id == last)), ctx.Err()); err != nil {
			return c.Checked, err
		}
		if id < last {
			if err := c.resume(id); err != nil {
				return c.Checked, err
			}
		}
	}
	c.Stored, c.Trimmed = c.heads.Clock(), j.Trimmed().Clock()
	return c.Checked, nil
}

// broken reports damage that breaks the chain, and returns any other error.
func (c *checker) broken(err error) error {
	damage, ok := errors.AsType[*Damage](err)
	if !ok {
		return err
	}
	c.report(damage)
	c.Whole, c.chained = false, false
	return nil
}

func (c *checker) segment(id uint64, isLast bool) error {
	path := c.j.path(id, segmentSuffix)
	data, err := disk.ReadFile(c.j.opts.FS, path)
	if errors.Is(err, fs.ErrNotExist) {
		return &Damage{path, 0, "the file is missing"}
	} else if err != nil {
		return err
	}
	c.Segments++
	salt, err := decodeSegmentHeader(path, id, data)
	if err != nil {
		return err
	}
	s, at := newSegment(id, salt, c.heads), int64(segmentHeaderSize)
	for at < int64(len(data)) {
		payload := framePayload(data[at:], salt, at)
		if len(payload) > 0 {
			if err := c.frame(s, payload); err != nil {
				_ = c.broken(&Damage{path, at, err.Error()})
			}
			at += int64(frameHeaderSize + len(payload))
			continue
		}
		next := nextHeader(data, salt, at+1)
		if isLast && next == int64(len(data)) {
			c.Torn = !isTrailer(data[at:], salt, at) && len(bytes.Trim(data[at:], "\x00")) > 0
			break
		}
		_ = c.broken(&Damage{path, at, "a commit's checksum is wrong"})
		at = next
	}
	c.Last, c.End = path, at
	if isLast || !c.chained {
		return nil
	}
	// An index that cannot be read is for resume to report.
	stored, ix, err := c.j.readIndex(id)
	switch {
	case err == nil && stored.size > s.size:
		return &Damage{path, s.size, "the file is cut short"}
	case err == nil && (stored.salt != salt || !slices.EqualFunc(stored.heads, s.heads, sameHead) || !slices.EqualFunc(ix.blocks, s.open.blocks, sameBlock)):
		c.report(&Damage{c.j.path(id, indexSuffix), 0, "it does not describe its segment"})
	}
	return nil
}

func sameHead(a, b batch.Head) bool { return a.Dot == b.Dot && a.Hash == b.Hash }

func sameBlock(a, b block) bool {
	return a.to == b.to && a.streams == b.streams && slices.Equal(a.clock, b.clock)
}

func (c *checker) frame(s *segment, payload []byte) error {
	batches, err := decodeBatches(nil, payload)
	c.Batches += len(batches)
	if err != nil || !c.chained {
		return err
	}
	for _, b := range batches {
		before := c.heads.Of(b.Origin).Hash
		c.heads, err = extend(c.heads, []*batch.Batch{b}, c.j.Cuts())
		if err != nil {
			return err
		}
		if batch.Chain(before, b.Sum()) != b.Hash {
			return fmt.Errorf("the hash of batch %d of %s is wrong", b.First, b.Origin)
		}
	}
	s.add(batches, frameHeaderSize+len(payload), c.heads)
	return nil
}

// resume checks a closed segment's index, and starts a broken chain of heads again from it.
func (c *checker) resume(id uint64) error {
	s, _, err := c.j.readIndex(id)
	damage, damaged := errors.AsType[*Damage](err)
	switch {
	case damaged:
		c.report(damage)
	case errors.Is(err, fs.ErrNotExist):
		c.report(&Damage{c.j.path(id, indexSuffix), 0, "the file is missing"})
	case err != nil:
		return err
	case !c.chained:
		c.heads, c.chained = s.heads, true
	}
	return nil
}
