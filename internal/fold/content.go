package fold

import (
	"replicator/internal/event"
	"replicator/internal/journal/batch"
)

// Content returns the hash by which Differ compares, for an event that is in no batch.
func Content(e *event.Event) uint64 { return contentOf(e, &batch.Batch{}) }
