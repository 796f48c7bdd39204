//go:build !linux

package disk

import "os"

// Punch does nothing here, so a file keeps its space for its own use.
func Punch(*os.File, int64, int64) {}
