package journal

import (
	"maps"

	"replicator/vclock"
)

// StreamEnds returns, for each stream and topic that the journal has met, the last event of each origin.
func (j *Journal) StreamEnds() map[string]vclock.Clock {
	j.mu.RLock()
	defer j.mu.RUnlock()
	return maps.Clone(j.streams)
}
