// Package memdisk is a file system in memory that keeps only its promises: a
// crash loses or tears whatever was not synced, and any operation can be made
// to fail.
package memdisk

import (
	"errors"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"

	"replicator/internal/storage/disk"
)

// ErrCrashed is what every operation returns once its FS has crashed.
var ErrCrashed = errors.New("the machine has crashed")

// FS implements disk.FS.
type FS struct {
	mu       sync.Mutex
	names    map[string]*inode
	synced   map[string]*inode
	capacity int64
	crashed  bool
	fault    func(op, path string) error
}

// New returns an empty file system that holds up to capacity bytes.
func New(capacity int64) *FS {
	return &FS{names: map[string]*inode{}, synced: map[string]*inode{}, capacity: capacity}
}

// Inject calls fault before each operation, which fails if it returns an
// error. The operations are named after the methods, in lower case.
func (m *FS) Inject(fault func(op, path string) error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.fault = fault
}

// SetCapacity changes the size of the disk, as another program that fills or frees it would.
func (m *FS) SetCapacity(capacity int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.capacity = capacity
}

// Used returns the bytes that the files take.
func (m *FS) Used() int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.used()
}

// Crash ends m, and returns the file system that the next boot finds.
func (m *FS) Crash(rng *rand.Rand) *FS {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.crashed = true
	next := New(m.capacity)
	names := m.synced
	if rng.IntN(2) == 0 {
		names = m.names
	}
	for _, path := range slices.Sorted(maps.Keys(names)) {
		next.names[path] = names[path].afterCrash(rng)
	}
	next.synced = maps.Clone(next.names)
	return next
}

// Copy returns a file system with the files as they can be read now, all of them synced.
func (m *FS) Copy() *FS {
	m.mu.Lock()
	defer m.mu.Unlock()
	next := New(m.capacity)
	for path, n := range m.names {
		next.names[path] = &inode{data: slices.Clone(n.data), synced: slices.Clone(n.data)}
	}
	next.synced = maps.Clone(next.names)
	return next
}

// do runs one operation. The fault is called without the lock, so that it may block.
func (m *FS) do(op, path string, run func() error) error {
	m.mu.Lock()
	fault := m.fault
	m.mu.Unlock()
	var err error
	if fault != nil {
		err = fault(op, path)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.crashed {
		err = ErrCrashed
	}
	if err == nil {
		err = run()
	}
	if err != nil {
		return &fs.PathError{Op: op, Path: path, Err: err}
	}
	return nil
}

// Create implements disk.FS.
func (m *FS) Create(path string) (disk.File, error) {
	f := &file{m, path, &inode{}}
	return f, m.do("create", path, func() error {
		m.names[path] = f.inode
		return nil
	})
}

// Open implements disk.FS.
func (m *FS) Open(path string) (disk.File, error) {
	f := &file{fs: m, path: path}
	return f, m.do("open", path, func() error {
		f.inode = m.names[path]
		if f.inode == nil {
			return fs.ErrNotExist
		}
		return nil
	})
}

// Rename implements disk.FS.
func (m *FS) Rename(from, to string) error {
	return m.do("rename", from, func() error {
		if m.names[from] == nil {
			return fs.ErrNotExist
		}
		m.names[to] = m.names[from]
		delete(m.names, from)
		return nil
	})
}

// Remove implements disk.FS.
func (m *FS) Remove(path string) error {
	return m.do("remove", path, func() error {
		if m.names[path] == nil {
			return fs.ErrNotExist
		}
		delete(m.names, path)
		return nil
	})
}

// List implements disk.FS.
func (m *FS) List(dir string) (names []string, err error) {
	err = m.do("list", dir, func() error {
		for path := range m.names {
			if filepath.Dir(path) == dir {
				names = append(names, filepath.Base(path))
			}
		}
		return nil
	})
	slices.Sort(names)
	return names, err
}

// MkdirAll implements disk.FS. Directories exist by holding files.
func (m *FS) MkdirAll(dir string) error { return m.do("mkdirall", dir, func() error { return nil }) }

// Uncache implements disk.FS.
func (*FS) Uncache(string) {}

// SyncDir implements disk.FS.
func (m *FS) SyncDir(dir string) error {
	return m.do("syncdir", dir, func() error {
		maps.DeleteFunc(m.synced, func(path string, _ *inode) bool { return filepath.Dir(path) == dir })
		for path, n := range m.names {
			if filepath.Dir(path) == dir {
				m.synced[path] = n
			}
		}
		return nil
	})
}

// Space implements disk.FS.
func (m *FS) Space(dir string) (free, total int64, err error) {
	err = m.do("space", dir, func() error {
		free, total = m.free(), m.capacity
		return nil
	})
	return free, total, err
}

func (m *FS) free() int64 { return max(0, m.capacity-m.used()) }

func (m *FS) used() (bytes int64) {
	for _, n := range m.names {
		bytes += int64(len(n.data))
	}
	return bytes
}
