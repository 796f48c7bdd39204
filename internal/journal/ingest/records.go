package ingest

import (
	"context"

	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// Record stores a control record.
func (w *Writer) Record(ctx context.Context, topic string, record []byte) (Result, error) {
	return w.submit(&request{stream: topic, record: record, size: len(record)})(ctx)
}

// RecordWithinShare is Record for what users can cause in any amount.
func (w *Writer) RecordWithinShare(ctx context.Context, topic string, record []byte) (Result, error) {
	return w.BeginRecordWithinShare(topic, record)(ctx)
}

// BeginRecordWithinShare is RecordWithinShare for a caller with several, which can then share a commit.
func (w *Writer) BeginRecordWithinShare(topic string, record []byte) Pending {
	return w.submit(&request{stream: topic, record: record, size: len(record), metered: true})
}

// RecordOnFullDisk is Record for what an operator frees a disk with. It may use the last of the reserve.
func (w *Writer) RecordOnFullDisk(ctx context.Context, topic string, record []byte) (Result, error) {
	return w.submit(&request{stream: topic, record: record, size: len(record), mends: true})(ctx)
}

// Note queues a control record that settling or trimming depends on, and does not wait for it.
// Unless Note fails or the writer stops, the record is stored.
func (w *Writer) Note(topic string, record []byte) error {
	return w.queue.add(&request{stream: topic, record: record, size: len(record), vital: true, done: make(chan struct{})})
}

// addRecord leaves a refusal in the request. It returns only an error that fails the whole commit.
func (c *commit) addRecord(r *request) (err error) {
	if !r.vital {
		r.err, err = c.checkReserve(r)
	}
	if r.metered && r.err == nil && err == nil {
		r.err, err = c.checkShare(c.heads, uint64(r.size))
	}
	if r.err != nil || err != nil {
		return err
	}
	b, err := c.build(batch.Draft{Kind: batch.Control, Stream: r.stream, Body: r.record}, c.nextStamp())
	if err == nil {
		r.result = Result{Stored: vclock.Clock{b.Last()}, Held: c.heads.Clock()}
	}
	return err
}

// addOpening adds the region's first batch, if it has written none and has something to open with.
func (c *commit) addOpening() (err error) {
	if c.opts.Opening == nil || c.heads.Of(c.opts.Self).Seq > 0 {
		return nil
	}
	if topic, record := c.opts.Opening(); record != nil {
		_, err = c.build(batch.Draft{Kind: batch.Control, Stream: topic, Body: record}, c.nextStamp())
	}
	return err
}
