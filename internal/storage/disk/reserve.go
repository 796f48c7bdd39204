package disk

const (
	maxReserve   = 1 << 30
	reserveParts = 8
)

// Reserve returns the part of a disk that publishes may not use. The fold may have the first quarter of
// it, and control records the second. The rest is for ticks, and for the stores to merge and delete in.
func Reserve(total int64) int64 { return min(maxReserve, total/reserveParts) }
