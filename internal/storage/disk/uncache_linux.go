package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

// Uncache implements FS.
func (OS) Uncache(path string) {
	if f, err := os.Open(path); err == nil {
		defer f.Close()
		_ = unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED) // it is only a hint
	}
}
