package codec

import (
	"sync/atomic"

	"github.com/cespare/xxhash/v2"
)

// longestName bounds the memory that names can hold.
const longestName = 256

// names caches the last name read for each hash. Package unique would do the same, but its weak
// pointers can make a caller wait for the garbage collector, and the journal's writer must not wait.
var names [512]atomic.Pointer[string]

func intern(b []byte) string {
	slot := &names[xxhash.Sum64(b)%uint64(len(names))]
	if known := slot.Load(); known != nil && *known == string(b) {
		return *known
	}
	name := string(b)
	if len(name) <= longestName {
		slot.Store(&name)
	}
	return name
}
