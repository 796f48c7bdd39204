//go:build !unix

package node

import "math"

func openFilesLimit() int64 { return math.MaxInt32 }
