package disk

const (
	maxReserve   = 1 << 30
	reserveParts = 8
)

// LastMargin is what even a write that makes room must leave free on the file system.
const LastMargin = 128 << 10

// Reserve returns the part of a disk that publishes may not use. The fold may have the first quarter of it, and
// control records the second. The rest is for ticks, for a change of the rules, and for the stores to merge and delete in.
func Reserve(total int64) int64 { return min(maxReserve, total/reserveParts) }
