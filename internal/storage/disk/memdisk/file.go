package memdisk

import (
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"syscall"
)

// sectorSize is the unit that reaches the disk whole or not at all.
const sectorSize = 512

type inode struct {
	data   []byte
	synced []byte
	dirty  map[int]bool // sectors where data and synced may differ
}

func resized(b []byte, size int) []byte {
	if size <= len(b) {
		return b[:size]
	}
	return append(b, make([]byte, size-len(b))...)
}

func (n *inode) touch(from, to int) {
	if n.dirty == nil {
		n.dirty = map[int]bool{}
	}
	for s := from / sectorSize; s*sectorSize < to; s++ {
		n.dirty[s] = true
	}
}

func (n *inode) copySector(dst []byte, sector int) {
	if from := sector * sectorSize; from < min(len(dst), len(n.data)) {
		copy(dst[from:], n.data[from:min(from+sectorSize, len(n.data))])
	}
}

// afterCrash keeps none, some or all of the unsynced sectors, in no order.
func (n *inode) afterCrash(rng *rand.Rand) *inode {
	data := slices.Clone(n.synced)
	kept := rng.IntN(3)
	if rng.IntN(2) < kept {
		data = resized(data, len(n.data))
	}
	for _, sector := range slices.Sorted(maps.Keys(n.dirty)) {
		if rng.IntN(2) < kept {
			n.copySector(data, sector)
		}
	}
	return &inode{data: data, synced: slices.Clone(data)}
}

type file struct {
	fs   *FS
	path string
	*inode
}

func (f *file) ReadAt(p []byte, off int64) (n int, err error) {
	err = f.fs.do("readat", f.path, func() error {
		n = copy(p, f.data[min(int(off), len(f.data)):])
		return nil
	})
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

// WriteAt writes as much as there is room for.
func (f *file) WriteAt(p []byte, off int64) (n int, err error) {
	err = f.fs.do("writeat", f.path, func() (err error) {
		end := int(off) + len(p)
		if end > len(f.data) {
			if limit := int64(len(f.data)) + f.fs.free(); limit <= off {
				return syscall.ENOSPC
			} else if limit < int64(end) {
				end, err = int(limit), syscall.ENOSPC
			}
		}
		f.touch(min(int(off), len(f.data)), end)
		f.data = resized(f.data, max(end, len(f.data)))
		n = copy(f.data[off:], p)
		return err
	})
	return n, err
}

func (f *file) Size() (size int64, err error) {
	err = f.fs.do("size", f.path, func() error {
		size = int64(len(f.data))
		return nil
	})
	return size, err
}

func (f *file) Truncate(size int64) error {
	return f.fs.do("truncate", f.path, func() error {
		f.touch(len(f.data), int(size))
		f.data = resized(f.data, int(size))
		return nil
	})
}

// Sync fails as it does on Linux: what was not written stays readable, and no
// later Sync writes it.
func (f *file) Sync() error {
	err := f.fs.do("sync", f.path, func() error {
		f.synced = resized(f.synced, len(f.data))
		for sector := range f.dirty {
			f.copySector(f.synced, sector)
		}
		clear(f.dirty)
		return nil
	})
	if err != nil {
		f.fs.mu.Lock()
		defer f.fs.mu.Unlock()
		clear(f.dirty)
	}
	return err
}

func (f *file) Close() error { return nil }
