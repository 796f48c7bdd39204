//go:build unix

package node

import (
	"math"
	"syscall"
)

// openFilesLimit returns how many files and sockets the process may have open.
func openFilesLimit() int64 {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return math.MaxInt32
	}
	return int64(min(limit.Cur, math.MaxInt32))
}
