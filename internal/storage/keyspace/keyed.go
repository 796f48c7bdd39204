package keyspace

// The spaces that keyed streams use from semantics 2 on.
const (
	// KeyedParts holds, by stream, the large events of registers, and postponed writes.
	// Under the empty name it holds the large events of resolved conflicts.
	KeyedParts Space = 'k'
	// Compensations holds the compensations that have not expired, by stream and event.
	Compensations Space = 'm'
)
