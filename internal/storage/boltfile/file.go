// Package boltfile is what the two log-structured merge trees, store and dedup, have in
// common: a bbolt file that reports damage as an error, and a background worker.
// Their runs, filters and merges follow from their formats, and are their own.
//
// Damage arrives as a panic: bbolt panics on a bad page, and a mapped page that
// cannot be read is a fault. The trees' own checks panic too, through Damaged, so
// that Guard is the one place where all three become an error.
package boltfile

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"replicator/internal/storage/disk"
)

// ErrLocked means that the file is already open.
var ErrLocked = errors.New("the file is already open, in this process or another")

// Castagnoli is the table of every checksum in the files.
var Castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Options says how to open a file.
type Options struct {
	ErrDamaged       error // wrapped by every report of damage, so that a caller can tell which tree has it
	NoSync, ReadOnly bool
	LockTimeout      time.Duration // default 1 s
	MapSize          int           // address space to reserve, since reads pause while the mapping grows
	PageSize         int           // of a new file; default that of the system
	Freelist         bolt.FreelistType
}

// File is an open bbolt file.
type File struct {
	DB      *bolt.DB
	MapSize int // what was reserved, which is nothing if the system refused

	errDamaged error
	handle     *os.File
	wedged     atomic.Bool // bbolt panicked while it held a lock of its own
}

// Open opens the file at path, creating it if there is none.
func Open(path string, opts Options) (*File, error) {
	f, err := open(path, opts)
	if errors.Is(err, syscall.ENOMEM) { // address space is rationed
		opts.MapSize = 0
		f, err = open(path, opts)
	}
	if err != nil || opts.NoSync || opts.ReadOnly {
		return f, err
	}
	if err := syncDir(filepath.Dir(path)); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func open(path string, opts Options) (*File, error) {
	f := &File{MapSize: opts.MapSize, errDamaged: opts.ErrDamaged}
	err := f.Guard(func() (err error) {
		f.DB, err = bolt.Open(path, 0o600, &bolt.Options{
			Timeout: cmp.Or(opts.LockTimeout, time.Second), InitialMmapSize: opts.MapSize, PageSize: opts.PageSize,
			NoSync: opts.NoSync, NoGrowSync: opts.NoSync, NoStatistics: true,
			ReadOnly: opts.ReadOnly, PreLoadFreelist: true, FreelistType: opts.Freelist,
			OpenFile: func(name string, flag int, mode os.FileMode) (*os.File, error) {
				opened, err := os.OpenFile(name, flag, mode)
				if f.handle == nil { // bbolt opens the file again to copy it
					f.handle = opened
				}
				return opened, err
			},
		})
		return err
	})
	switch {
	case err == nil:
		return f, nil
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, fmt.Errorf("%w; close it there first", ErrLocked)
	case errors.Is(err, opts.ErrDamaged):
		return nil, errors.Join(err, abandon(f.handle))
	case errors.As(err, new(*fs.PathError)), errors.As(err, new(syscall.Errno)):
		return nil, err
	}
	return nil, f.Damage(err) // what is not an error of the system is one about the content
}

// Damaged ends the enclosing Guard, View or Update with a report of damage.
func Damaged(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }

// Damage turns what recover returned into a report of damage.
func (f *File) Damage(cause any) error { return fmt.Errorf("%w: %v", f.errDamaged, cause) }

// Guard calls fn, which touches the file, and returns a panic or a fault as damage.
func (f *File) Guard(fn func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = f.Damage(cause)
		}
	}()
	return fn()
}

// View calls fn, guarded, in a read transaction.
func (f *File) View(fn func(*bolt.Tx) error) error { return f.transact(false, fn) }

// Update calls fn, guarded, in a write transaction, and commits it unless fn fails.
func (f *File) Update(fn func(*bolt.Tx) error) error { return f.transact(true, fn) }

// transact avoids DB.Update, whose recovery reads the free list again and, if
// that is what is damaged, panics with the writer's lock held.
func (f *File) transact(write bool, fn func(*bolt.Tx) error) error {
	var tx *bolt.Tx
	err := f.Guard(func() (err error) {
		tx, err = f.DB.Begin(write)
		if err != nil {
			return err
		}
		defer func() { _ = tx.Rollback() }() // fails only after a commit
		if err := fn(tx); err != nil || !write {
			return err
		}
		return tx.Commit()
	})
	if tx == nil && errors.Is(err, f.errDamaged) {
		f.wedged.Store(true)
	}
	return err
}

// Resync writes the two commit records again, and syncs them. A process that was killed in a commit, or
// whose fsync failed, leaves a record that is only in the page cache. The journal must not be trimmed by that.
func (f *File) Resync() error {
	records := make([]byte, 2*f.DB.Info().PageSize)
	if _, err := f.handle.ReadAt(records, 0); err != nil {
		return err
	}
	if _, err := f.handle.WriteAt(records, 0); err != nil || f.DB.NoSync {
		return err
	}
	return f.DB.Sync()
}

// IsNew reports whether the file has never had a commit. Going by a missing
// bucket would take a damaged file for an empty one.
func IsNew(tx *bolt.Tx) bool { return tx.ID() <= 1 }

// OffsetOf returns where mapped bytes lie in a file of the given size, or 0 for a copy of them.
func (f *File) OffsetOf(data []byte, size int64) int64 {
	if offset := uintptr(unsafe.Pointer(unsafe.SliceData(data))) - f.DB.Info().Data; offset < uintptr(size) {
		return int64(offset)
	}
	return 0
}

// Punch gives free pages back to the file system. No transaction may still see them.
func (f *File) Punch(offset, length int64) { disk.Punch(f.handle, offset, length) }

// Close waits for the open transactions, and closes the file.
func (f *File) Close() error {
	if f.wedged.Load() {
		return abandon(f.handle)
	}
	return f.Guard(f.DB.Close)
}
