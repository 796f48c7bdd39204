//go:build unix

package store

import (
	"math/bits"
	"os"

	"golang.org/x/sys/unix"
)

// defaultMapSize is 64 GiB with 64-bit addresses, and nothing with 32.
const defaultMapSize = bits.UintSize / 64 << 36

// abandon closes a file that bbolt panicked in opening. The mapping that it
// left behind would otherwise keep the lock.
func abandon(f *os.File) {
	_ = unix.Flock(int(f.Fd()), unix.LOCK_UN)
	_ = f.Close()
}

// syncDir makes the name of a new file durable.
func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}
