package ingest

import (
	"replicator/internal/base/tally"
	"replicator/internal/journal/batch"
)

// CountInto has the writer's commits counted from now on. The writer must not be running yet.
func (w *Writer) CountInto(t *tally.Tally) { w.tally = t }

func (w *Writer) count(local []*request, remote []*batch.Batch) {
	for _, r := range local {
		if r.err == nil && !r.postponed && r.record == nil && r.drafts == nil {
			w.tally.Add(tally.Published, r.stream, uint64(r.result.Accepted))
			w.tally.Add(tally.Duplicates, r.stream, uint64(r.result.Duplicates))
		}
	}
	for _, b := range remote {
		w.tally.Add(tally.Replicated, b.Origin.Region, uint64(len(b.IDs)))
	}
}
