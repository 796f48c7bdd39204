package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

// Punch gives a stretch of a file back to the file system, if that can take it. The stretch then reads as zeros.
func Punch(f *os.File, offset, length int64) {
	_ = unix.Fallocate(int(f.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, offset, length) // the file can still reuse it
}
