package fold

import (
	"replicator/internal/event"
	"replicator/internal/journal/batch"
)

// Differ reports whether two twins, each in its batch, say different things.
func Differ(a *event.Event, inA *batch.Batch, b *event.Event, inB *batch.Batch) bool {
	return contentOf(a, inA) != contentOf(b, inB)
}
