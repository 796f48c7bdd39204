//go:build !unix

package fleet

import (
	"io/fs"
	"syscall"
)

func ownGroup() *syscall.SysProcAttr { return nil }

func allocated(info fs.FileInfo) int64 { return info.Size() }
