package raftlog

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/raft"

	"replicator/internal/storage/disk"
)

// StoreLog implements raft.LogStore.
func (l *Log) StoreLog(entry *raft.Log) error { return l.StoreLogs([]*raft.Log{entry}) }

// StoreLogs implements raft.LogStore.
func (l *Log) StoreLogs(entries []*raft.Log) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	s, err := l.segmentFor(entries[0].Index)
	if err != nil {
		return err
	}
	buf, ends := l.buf[:0], make([]int64, len(entries))
	for i, entry := range entries {
		buf = appendRecord(buf, entry)
		ends[i] = s.size() + int64(len(buf))
	}
	if cap(buf) <= keptBuffer {
		l.buf = buf
	}
	if _, err := s.file.WriteAt(buf, s.size()); err != nil {
		return err
	}
	if err := s.sync(ends[len(ends)-1]); err != nil {
		return err
	}
	// The files are read only for a node that lags far. Giving their pages back lets the
	// next writes use the same memory, and leaves the system's cache to the journal.
	if s.size()/uncacheEvery != ends[len(ends)-1]/uncacheEvery {
		l.fs.Uncache(s.path)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	s.ends = append(s.ends, ends...)
	l.remember(entries)
	return nil
}

func (l *Log) remember(entries []*raft.Log) {
	for _, entry := range entries {
		l.recent = append(l.recent, *entry)
	}
	keep, size := len(l.recent), 0
	for ; keep > 0 && size < recentBytes && len(l.recent)-keep < recentEntries; keep-- {
		size += len(l.recent[keep-1].Data)
	}
	l.recent = slices.Delete(l.recent, 0, keep)
}

func (l *Log) segmentFor(index uint64) (*segment, error) {
	switch s := l.last(); {
	case s == nil:
	case index < s.next():
		return nil, fmt.Errorf("entry %d is already in the Raft log", index)
	case index > s.next():
		// A crash came between installing a snapshot and dropping the log before it.
		if err := l.drop(0, index); err != nil {
			return nil, err
		}
	case s.size() < l.segmentSize || len(s.ends) == 0:
		return s, nil
	}
	if err := disk.WriteFile(l.fs, l.path(index), encodeHeader(segmentHeader)); err != nil {
		return nil, err
	}
	err := l.load(index)
	return l.last(), err
}

// DeleteRange implements raft.LogStore. Of the log's beginning it drops only whole segments.
func (l *Log) DeleteRange(from, to uint64) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	return l.drop(from, to)
}

// drop removes segments from the log's end or its beginning inwards, so that a crash leaves no gap.
func (l *Log) drop(from, to uint64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.segments) > 0 && to+1 >= l.last().next() {
		l.recent = nil
		for len(l.segments) > 0 && l.last().first >= from {
			if err := l.remove(len(l.segments) - 1); err != nil {
				return err
			}
		}
		if s := l.last(); s != nil && from < s.next() {
			return s.truncate(from)
		}
		return nil
	}
	for len(l.segments) > 0 && l.segments[0].next() <= to+1 {
		if err := l.remove(0); err != nil {
			return err
		}
	}
	return nil
}

func (l *Log) remove(i int) error {
	s := l.segments[i]
	l.segments = slices.Delete(l.segments, i, i+1)
	return errors.Join(s.file.Close(), l.fs.Remove(s.path), l.fs.SyncDir(l.dir))
}
