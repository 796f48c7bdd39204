//go:build unix

package fleet

import (
	"io/fs"
	"syscall"
)

// ownGroup keeps a child from the signals that a terminal sends to the drill,
// which then ends its children in order.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// allocated leaves out a file's holes. A bbolt file is lengthened far ahead of its use, which would hide its growth.
func allocated(info fs.FileInfo) int64 {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return stat.Blocks * 512
	}
	return info.Size()
}
