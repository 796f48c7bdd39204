package journal

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"

	"replicator/internal/journal/batch"
	"replicator/internal/storage/disk"
)

// Open opens or creates a journal. It reads the indexes and the last segment;
// Scrub checks the rest.
func Open(opts Options) (*Journal, error) {
	opts.SegmentSize = cmp.Or(opts.SegmentSize, 64<<20)
	if opts.Random == nil {
		opts.Random = rand.Uint64
	}
	j := &Journal{
		opts:    opts,
		blocks:  newCache[blockKey, []*batch.Batch](blockCacheBytes),
		ends:    ends{},
		indexes: newCache[uint64, []block](indexCacheBytes),
	}
	if err := j.recover(); err != nil {
		if j.tail.file != nil {
			j.tail.file.Close()
		}
		return nil, err
	}
	heads := j.forks.Load().visible(j.last().heads)
	j.heads.Store(&heads)
	return j, nil
}

func (j *Journal) recover() error {
	if err := j.opts.FS.MkdirAll(j.opts.Dir); err != nil {
		return err
	}
	// The process may have died between a rename and its sync.
	if err := j.opts.FS.SyncDir(j.opts.Dir); err != nil {
		return err
	}
	names, err := j.opts.FS.List(j.opts.Dir)
	if err != nil {
		return err
	}
	j.base, err = j.readBase()
	if errors.Is(err, fs.ErrNotExist) {
		if first := firstID(names); first > 1 {
			return &Damage{j.basePath(), 0, fmt.Sprintf("the file is missing, or else the segments before %d are", first)}
		}
		j.base = base{next: 1, last: streamClocks{}}
	} else if err != nil {
		return err
	}
	j.streams = maps.Clone(j.base.last)
	if err := j.readCuts(); err != nil {
		return err
	}

	lastID, err := j.sweep(names)
	if err != nil {
		return err
	}
	if lastID == 0 && j.base.next == 1 && len(j.opts.Known) == 0 {
		s, err := j.createSegment(1, nil)
		j.segments = []*segment{s}
		return err
	}
	heads := j.base.heads
	for id := j.base.next; id < lastID; id++ {
		s, err := j.recoverClosed(id, heads, names)
		if err != nil {
			return err
		}
		j.segments, heads = append(j.segments, s), s.heads
	}
	return j.recoverTail(max(lastID, j.base.next), heads)
}

// sweep removes what an interrupted write or trim left behind, and returns the
// last segment that must exist.
func (j *Journal) sweep(names []string) (lastID uint64, err error) {
	for _, name := range names {
		id, suffix := parseName(name)
		switch {
		case suffix == ".tmp", id > 0 && id < j.base.next:
			err = errors.Join(err, j.opts.FS.Remove(filepath.Join(j.opts.Dir, name)))
		case id > 0 && suffix == segmentSuffix:
			lastID = max(lastID, id)
		case id > 0 && suffix == indexSuffix:
			lastID = max(lastID, id+1)
		}
	}
	return lastID, err
}

// recoverClosed trusts a sound index, and otherwise makes it again.
func (j *Journal) recoverClosed(id uint64, before batch.Heads, names []string) (*segment, error) {
	_, exists := slices.BinarySearch(names, filepath.Base(j.path(id, segmentSuffix)))
	s, ix, err := j.readIndex(id)
	if err != nil || !exists {
		var rest []byte
		s, rest, err = j.scan(id, before)
		if err != nil {
			return nil, err
		}
		if len(rest) > 0 || len(s.open.blocks) == 0 {
			return nil, &Damage{j.path(id, segmentSuffix), s.size, "a commit's checksum is wrong"}
		}
		if err := j.writeIndex(s); err != nil {
			return nil, err
		}
		ix, s.open = s.open.index, nil
	}
	j.streams.merge(ix.last)
	return s, nil
}

func (j *Journal) recoverTail(id uint64, before batch.Heads) error {
	s, rest, err := j.scan(id, before)
	if err != nil {
		return err
	}
	path := j.path(id, segmentSuffix)
	if headerFollows(rest, s.salt, s.size) {
		return &Damage{path, s.size, "a commit's checksum is wrong"}
	}
	if !s.clock.Covers(j.opts.Known) {
		return &Damage{path, s.size, "it ends there, but the region's other files show that it held more"}
	}
	j.tail.file, err = j.opts.FS.Open(path)
	if err != nil {
		return err
	}
	if n := len(s.open.blocks); n > 0 {
		last := s.open.blocks[n-1]
		// Reading the last block again frees the rest of the file's bytes.
		s.open.tail, err = j.readBlock(id, s.salt, last)
		if err != nil {
			return err
		}
		if !isHeader(rest, s.salt, s.size) {
			if err := j.tail.rewrite(last); err != nil {
				return err
			}
		}
	}
	// Truncating also syncs frames that the last process wrote and did not live to sync.
	if err := j.tail.truncate(s.size); err != nil {
		return err
	}
	j.segments = append(j.segments, s)
	j.streams.merge(s.open.last)
	return j.tail.writeTrailer(s.salt, s.size)
}

// scan indexes the sound frames of a segment, and returns what follows them.
func (j *Journal) scan(id uint64, before batch.Heads) (s *segment, rest []byte, err error) {
	path := j.path(id, segmentSuffix)
	data, err := disk.ReadFile(j.opts.FS, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, &Damage{path, 0, "the file is missing"}
	}
	if err != nil {
		return nil, nil, fmt.Errorf("read the journal: %w", err)
	}
	salt, err := decodeSegmentHeader(path, id, data)
	if err != nil {
		return nil, nil, err
	}
	for s = newSegment(id, salt, before); ; {
		payload := framePayload(data[s.size:], salt, s.size)
		if len(payload) == 0 {
			return s, data[s.size:], nil
		}
		heads := s.heads
		batches, err := decodeBatches(nil, payload)
		if err == nil {
			heads, err = extend(heads, batches, j.Cuts())
		}
		if err != nil {
			return nil, nil, &Damage{path, s.size, err.Error()}
		}
		s.add(batches, frameHeaderSize+len(payload), heads)
	}
}
