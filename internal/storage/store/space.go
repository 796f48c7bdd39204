package store

import (
	"bytes"
	"sort"
	"time"
)

const (
	// recordOverhead is what a record takes in a segment besides its key and value: lengths, and its bits of the filter.
	recordOverhead = 8
	// readersPatience is how often giveBack looks, a millisecond apart, whether the readers of freed pages have ended.
	readersPatience = 50
)

// Flush waits until the last checkpoint is in the file. It is exclusive.
func (s *Store) Flush() error { return s.awaitFrozen() }

// CanSpare reports whether the disk has the given bytes to spare, once the last checkpoint is in the file. It is exclusive.
func (s *Store) CanSpare(bytes int64) bool {
	return s.opts.Spare == nil || s.Flush() != nil || bytes <= s.opts.Spare()
}

// Forecast returns about how many bytes the next checkpoint would add to the file, and how many
// its range deletions would free afterwards. It is shared, and looks at every write since the last.
func (s *Store) Forecast() (adds, frees int64) {
	s.active.eachLive(func(_ []byte, size int64) { adds += size })
	s.inRuns(func(r *run) {
		for _, deleted := range union(s.active.deleted, nil) {
			frees += r.sizeOf(deleted.from, deleted.to)
		}
	})
	return adds, frees
}

// Sizes returns about how many bytes the keys with each prefix take, or will take after the next
// checkpoint. The prefixes are sorted, and none begins another. It is shared, and costs as Forecast does.
func (s *Store) Sizes(prefixes [][]byte) []int64 {
	sizes := make([]int64, len(prefixes))
	s.active.eachLive(func(key []byte, size int64) {
		i := sort.Search(len(prefixes), func(i int) bool { return bytes.Compare(prefixes[i], key) > 0 }) - 1
		if i >= 0 && bytes.HasPrefix(key, prefixes[i]) {
			sizes[i] += size
		}
	})
	s.inRuns(func(r *run) {
		for i, prefix := range prefixes {
			sizes[i] += r.sizeOf(prefix, PrefixEnd(prefix))
		}
	})
	return sizes
}

func (m *memtable) eachLive(visit func(key []byte, size int64)) {
	for n := range uint32(len(m.entries)) {
		if m.hiding(n) == nil {
			value, _ := m.value(n)
			visit(m.key(n), int64(len(m.key(n))+len(value)+recordOverhead))
		}
	}
}

func (s *Store) inRuns(visit func(*run)) {
	v := s.acquire()
	if v == nil {
		return
	}
	defer s.release(v)
	err := s.file.Guard(func() error {
		for _, r := range v.runs {
			visit(r)
		}
		return nil
	})
	if err != nil {
		_ = s.fail(err)
	}
}

// sizeOf returns the bytes of the keys in [from, to), to the block.
func (r *run) sizeOf(from, to []byte) (size int64) {
	for _, p := range r.parts[r.find(from):] {
		if bytes.Compare(p.first, to) >= 0 {
			break
		}
		start, end := uint32(0), uint32(p.blocksLen)
		if bytes.Compare(from, p.first) > 0 {
			start, _ = p.start(p.findBlock(from))
		}
		if bytes.Compare(to, p.last) <= 0 {
			end, _ = p.start(p.findBlock(to))
		}
		size += max(0, int64(end)-int64(start)-int64(p.deadBytes))
	}
	return size
}

// extent is a stretch of the file.
type extent struct{ offset, length int64 }

// giveBack returns to the file system what the last commit freed, if the disk is short. It needs the
// turn, so that no later commit has reused the pages, and no reader may be left from before that commit.
func (s *Store) giveBack(freed []extent) {
	if len(freed) == 0 || s.opts.Short == nil || !s.opts.Short() {
		return
	}
	for tries := 0; s.views.Load() > 1; tries++ {
		if tries == readersPatience {
			return
		}
		time.Sleep(time.Millisecond)
	}
	for _, e := range freed {
		s.file.Punch(e.offset, e.length)
	}
}
