package dedup

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

const lockTimeout = time.Second

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A file is the bbolt database. bbolt meets a damaged page with a panic or a
// memory fault, so transactions turn both into ErrDamaged, and the checks of
// this package, which all run inside transactions, leave by the same way.
type file struct {
	path   string
	db     *bolt.DB
	handle *os.File
	wedged atomic.Bool // bbolt panicked while it held a lock of its own
}

// damaged ends the current transaction with ErrDamaged.
func damaged(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }

func openFile(path string, noSync, readOnly bool) (*file, error) {
	f := &file{path: path}
	opts := &bolt.Options{
		Timeout:         lockTimeout,
		NoSync:          noSync,
		NoGrowSync:      noSync,
		NoStatistics:    true,
		ReadOnly:        readOnly,
		PreLoadFreelist: true,
		PageSize:        4096,
		FreelistType:    bolt.FreelistMapType,
		OpenFile: func(name string, flag int, mode os.FileMode) (*os.File, error) {
			opened, err := os.OpenFile(name, flag, mode)
			if f.handle == nil { // bbolt opens the file again to copy it
				f.handle = opened
			}
			return opened, err
		},
	}
	if runtime.GOOS != "windows" { // where the file would be as large as its map
		opts.InitialMmapSize = 1 << 30 // look-ups wait while the map grows
	}
	err := f.guard(func() (err error) {
		f.db, err = bolt.Open(path, 0o600, opts)
		var errno syscall.Errno
		var pathErr *fs.PathError
		switch {
		case errors.Is(err, bolterrors.ErrTimeout):
			return fmt.Errorf("in use by another process; stop that one first: %w", err)
		case err != nil && !errors.As(err, &errno) && !errors.As(err, &pathErr):
			damaged("%v", err) // not the system's complaint, so one about the content
		}
		return err
	})
	if err != nil {
		if f.handle != nil {
			_ = f.handle.Close() // bbolt has closed it, unless it panicked
		}
		return nil, err
	}
	f.db.AllocSize = 1 << 20
	return f, nil
}

func (f *file) guard(fn func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s: %w: %v", f.path, ErrDamaged, cause)
		}
	}()
	if err := fn(); err != nil {
		return fmt.Errorf("dedup index %s: %w", f.path, err)
	}
	return nil
}

func (f *file) view(fn func(*bolt.Tx) error) error   { return f.transact(false, fn) }
func (f *file) update(fn func(*bolt.Tx) error) error { return f.transact(true, fn) }

// transact avoids DB.Update, whose recovery reads the free list again and, if
// that is what is damaged, panics with the writer's lock held.
func (f *file) transact(write bool, fn func(*bolt.Tx) error) error {
	var tx *bolt.Tx
	err := f.guard(func() (err error) {
		tx, err = f.db.Begin(write)
		if err != nil {
			return err
		}
		defer func() { _ = tx.Rollback() }() // fails only after a commit
		if err := fn(tx); err != nil || !write {
			return err
		}
		return tx.Commit()
	})
	if tx == nil && errors.Is(err, ErrDamaged) {
		f.wedged.Store(true)
	}
	return err
}

func (f *file) close() error {
	if f.wedged.Load() {
		return f.handle.Close()
	}
	return f.guard(f.db.Close)
}

func bucket(tx *bolt.Tx, name []byte) *bolt.Bucket {
	b := tx.Bucket(name)
	if b == nil {
		damaged("bucket %q is missing", name)
	}
	return b
}

// putSealed stores a value with a checksum that covers its key too.
func putSealed(b *bolt.Bucket, k, v []byte) error {
	return b.Put(k, le.AppendUint32(v, crc32.Update(crc32.Checksum(k, castagnoli), castagnoli, v)))
}

func unseal(k, v []byte) []byte {
	n := len(v) - 4
	if n < 0 || le.Uint32(v[n:]) != crc32.Update(crc32.Checksum(k, castagnoli), castagnoli, v[:n]) {
		damaged("record %.16q is missing or fails its checksum", k)
	}
	return v[:n]
}
