// Package raftlog keeps what Raft must not forget: its log, its term and vote, and its
// last snapshot. An append costs one fsync. All is checksummed: a torn write is truncated
// at start. Any other damage is reported with its file and offset, and damaged data is never returned.
package raftlog

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/hashicorp/raft"

	"replicator/internal/storage/disk"
)

const (
	suffix = ".wal"
	// The latest entries stay in memory, within both limits.
	recentBytes   = 4 << 20
	recentEntries = 64
	keptBuffer    = 4 << 20
	uncacheEvery  = 1 << 20
)

// Log is a raft.LogStore in segment files. It keeps no entry's time or extensions.
type Log struct {
	fs          disk.FS
	dir         string
	segmentSize int64

	// writing is held throughout a change, and mu only while readers must wait.
	writing sync.Mutex
	buf     []byte

	mu       sync.RWMutex
	segments []*segment
	recent   []raft.Log
}

// Open reads and checks the log in a directory.
func Open(fs disk.FS, dir string, segmentSize int64) (*Log, error) {
	l := &Log{fs: fs, dir: dir, segmentSize: segmentSize}
	// An earlier process may have ended before the name of a segment was durable.
	if err := fs.SyncDir(dir); err != nil {
		return nil, err
	}
	names, err := fs.List(dir)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		number, isSegment := strings.CutSuffix(name, suffix)
		if first, err := strconv.ParseUint(number, 10, 64); err == nil && isSegment {
			if err := l.load(first); err != nil {
				return nil, errors.Join(err, l.Close())
			}
		}
	}
	return l, nil
}

func (l *Log) path(first uint64) string {
	return filepath.Join(l.dir, fmt.Sprintf("%020d%s", first, suffix))
}

func (l *Log) load(first uint64) (err error) {
	if last := l.last(); last != nil && last.next() != first {
		return damage(last.path, last.size())
	}
	s := &segment{path: l.path(first), first: first}
	s.file, err = l.fs.Open(s.path)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.segments = append(l.segments, s)
	return s.load(l.fs)
}

func (l *Log) last() *segment {
	if len(l.segments) == 0 {
		return nil
	}
	return l.segments[len(l.segments)-1]
}

func (l *Log) bounds() (first, last uint64) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if len(l.segments) == 0 || l.last().next() == l.segments[0].first {
		return 0, 0
	}
	return l.segments[0].first, l.last().next() - 1
}

// FirstIndex implements raft.LogStore.
func (l *Log) FirstIndex() (uint64, error) {
	first, _ := l.bounds()
	return first, nil
}

// LastIndex implements raft.LogStore.
func (l *Log) LastIndex() (uint64, error) {
	_, last := l.bounds()
	return last, nil
}

// IsMonotonic tells Raft that the log can have no gaps.
func (l *Log) IsMonotonic() bool { return true }

// GetLog implements raft.LogStore.
func (l *Log) GetLog(index uint64, into *raft.Log) (err error) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if n := len(l.recent); n > 0 && index >= l.recent[0].Index && index <= l.recent[n-1].Index {
		*into = l.recent[index-l.recent[0].Index]
		return nil
	}
	for _, s := range l.segments {
		if index >= s.first && index < s.next() {
			*into, err = s.read(index)
			return err
		}
	}
	return raft.ErrLogNotFound
}

// Size returns the bytes that the log takes.
func (l *Log) Size() (size int64) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	for _, s := range l.segments {
		size += s.size()
	}
	return size
}

// Within returns how many of the last entries fit into a number of bytes.
func (l *Log) Within(bytes int64) (entries uint64) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	for _, s := range slices.Backward(l.segments) {
		bytes -= s.size()
		if bytes < 0 {
			dropped, _ := slices.BinarySearch(s.ends, -bytes)
			return entries + uint64(max(0, len(s.ends)-dropped-1))
		}
		entries += uint64(len(s.ends))
	}
	return entries
}

// Close closes the files.
func (l *Log) Close() (err error) {
	for _, s := range l.segments {
		err = errors.Join(err, s.file.Close())
	}
	return err
}
