// Package disk is the seam through which the journal reaches a file system.
package disk

import (
	"errors"
	"io"
	"path/filepath"
)

// FS is a file system. What is written to a file survives a crash only after
// File.Sync, and a change to a directory only after SyncDir.
type FS interface {
	// Create makes an empty file, replacing any of that name.
	Create(path string) (File, error)
	// Open opens an existing file for reading and writing.
	Open(path string) (File, error)
	Rename(from, to string) error
	Remove(path string) error
	// List returns the names in a directory, sorted.
	List(dir string) ([]string, error)
	// MkdirAll makes a directory and its parents, durably.
	MkdirAll(dir string) error
	SyncDir(dir string) error
	// Uncache hints that what has been synced of a file will not be read soon.
	Uncache(path string)
	// Space returns the free and total bytes of the volume that holds dir.
	Space(dir string) (free, total int64, err error)
}

// File is an open file.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Size() (int64, error)
	Truncate(size int64) error
	Sync() error
}

// ReadFile returns the whole of a file.
func ReadFile(fs FS, path string) ([]byte, error) {
	f, err := fs.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	size, err := f.Size()
	if err != nil || size == 0 {
		return nil, err
	}
	data := make([]byte, size)
	_, err = f.ReadAt(data, 0)
	return data, err
}

// Size returns the length of a file.
func Size(fs FS, path string) (int64, error) {
	f, err := fs.Open(path)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	return f.Size()
}

// WriteFile replaces a file durably. A crash leaves the old content or the new.
func WriteFile(fs FS, path string, data []byte) error {
	temp := path + ".tmp"
	f, err := fs.Create(temp)
	if err != nil {
		return err
	}
	_, err = f.WriteAt(data, 0)
	if err == nil {
		err = f.Sync()
	}
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	if err := fs.Rename(temp, path); err != nil {
		return err
	}
	return fs.SyncDir(filepath.Dir(path))
}
