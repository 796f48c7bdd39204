package ingest

import (
	"replicator/internal/base/problem"
	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// strandedQueue stands for the stream of a request to Republish. It is no stream's name.
const strandedQueue = "$"

// Republish queues the drafts of stranded events and of reports on them, to be stored in
// order, all or none. Duplicates stay in, as twins. The drafts must not change until done is
// closed; result then gives the last event that was stored, or the refusal.
func (w *Writer) Republish(drafts []batch.Draft) (done <-chan struct{}, result func() (vclock.Dot, error)) {
	r := &request{stream: strandedQueue, drafts: drafts, done: make(chan struct{})}
	for _, d := range drafts {
		r.size += len(d.Body) + len(d.IDs)*(16+batch.IndexCost)
	}
	if len(drafts) == 0 {
		r.err = problem.New(problem.Invalid, "there is nothing to publish again")
		close(r.done)
	} else if err := w.queue.add(r); err != nil {
		r.err = err
		close(r.done)
	}
	return r.done, r.last
}

func (r *request) last() (vclock.Dot, error) {
	if r.err != nil {
		return vclock.Dot{}, r.err
	}
	return r.result.Stored[0], nil
}

func (c *commit) addStranded(r *request) (err error) {
	r.err, err = c.checkShare(c.heads, uint64(r.size))
	if r.err != nil || err != nil {
		return err
	}
	for _, d := range r.drafts {
		b, err := c.build(d, c.nextStamp())
		if err != nil {
			return err
		}
		r.result.Stored = vclock.Clock{b.Last()}
		if err := c.index(b); err != nil {
			return err
		}
	}
	return nil
}
