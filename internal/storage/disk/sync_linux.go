package disk

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"
)

// Sync flushes data and size but not the time of change, which would cost a
// write to the file system's own journal on every commit.
func (f osFile) Sync() error {
	for {
		switch err := unix.Fdatasync(int(f.Fd())); {
		case err == nil:
			return nil
		case !errors.Is(err, unix.EINTR):
			return &fs.PathError{Op: "fdatasync", Path: f.Name(), Err: err}
		}
	}
}
