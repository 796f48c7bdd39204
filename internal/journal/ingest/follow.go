package ingest

import "replicator/internal/journal/batch"

// Follow stores a commit that the writer of another node has put together. This
// writer must not have made one.
func (w *Writer) Follow(batches []*batch.Batch) error {
	for _, b := range batches {
		if b.Kind != batch.Events {
			continue
		}
		if err := w.opts.Index.Add(b.Stream, b.IDs, b.Place(0)); err != nil {
			return err
		}
	}
	return w.store(batches)
}

// store makes a commit durable here, once the index has its identities.
func (w *Writer) store(batches []*batch.Batch) error {
	if err := w.opts.Journal.Append(batches); err != nil {
		return err
	}
	if err := w.opts.Index.Commit(w.opts.Journal.Heads().Clock()); err != nil {
		return err
	}
	return w.opts.Stored(batches)
}
