package control

import (
	"fmt"

	"replicator/internal/base/codec"
	"replicator/internal/base/reason"
	"replicator/internal/event"
	"replicator/internal/fold"
	"replicator/internal/fold/derived"
	"replicator/internal/journal/batch"
)

// ReportTopic is the topic of the control records that hold a Report.
const ReportTopic = "$stranded"

// Report lists what was stranded and is not published again. The fold puts it in sys.rejected.
type Report struct {
	Stranded       *batch.Stranded
	Stream, Reason string
	Events         [][]byte
}

// Encode returns the report as a control record.
func (rep Report) Encode() []byte {
	var w codec.Writer
	rep.Stranded.Write(&w)
	w.Text(rep.Stream)
	w.Text(rep.Reason)
	for _, e := range rep.Events {
		w.Bytes(e)
	}
	return w
}

// ReadReport decodes a control record of ReportTopic.
func ReadReport(record []byte) (Report, error) {
	r := codec.NewReader(record)
	rep := Report{Stranded: batch.ReadStranded(r), Stream: r.Text(), Reason: r.Text()}
	for r.More() {
		rep.Events = append(rep.Events, r.Bytes())
	}
	if err := r.Close(); err != nil {
		return rep, fmt.Errorf("read a report of stranded events: %w", err)
	}
	return rep, nil
}

// ApplyReport puts the events of a report in sys.rejected, unless another region's report has.
func ApplyReport(tx fold.Tx, b *batch.Batch) error {
	rep, err := ReadReport(b.Record())
	if err != nil {
		return err
	}
	isNew := tx.TakeStranded(rep.Stranded)
	if isNew {
		for i, raw := range rep.Events {
			tx.Derived.Reject(derived.Rejected, "stranded", rep.Stream, event.View(raw), rep.Stranded.First(i), reason.Stranded.With("detail", rep.Reason))
		}
	}
	return tx.State.Err()
}
