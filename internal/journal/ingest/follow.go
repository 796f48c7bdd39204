package ingest

import "replicator/internal/journal/batch"

// Follow stores a commit that the writer of another node has put together. This
// writer must not have made one.
func (w *Writer) Follow(batches []*batch.Batch) error {
	for _, b := range batches {
		if err := w.index(b); err != nil {
			return err
		}
	}
	return w.store(batches)
}
