//go:build unix

package boltfile

import (
	"math/bits"
	"os"

	"golang.org/x/sys/unix"
)

// MaxMapSize is the most address space worth reserving: 64 GiB with 64-bit addresses, and nothing with 32.
const MaxMapSize = bits.UintSize / 64 << 36

// abandon closes a file that bbolt panicked on. The mapping that it left
// behind would otherwise keep the lock.
func abandon(f *os.File) error {
	_ = unix.Flock(int(f.Fd()), unix.LOCK_UN)
	return f.Close()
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
