package fold

import (
	"cmp"
	"fmt"

	"replicator/internal/base/codec"
	"replicator/internal/event"
	"replicator/internal/fold/derived"
	"replicator/internal/journal/batch"
	"replicator/internal/storage/keyspace"
)

// Several regions may hold one stranded batch, and publish it at times that are further
// apart than the dedup window. So the fold marks each run of stranded events for good, and
// takes it only the first time.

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

func salvagedKey(s *batch.Stranded) []byte {
	key := keyspace.Salvaged.Key()
	key.Raw(s.Source[:16])
	key.Uint(s.Copies[0].Seq)
	return key
}

// Salvaged reports whether a run of stranded events, or its report, has settled.
func (f *Fold) Salvaged(s *batch.Stranded) (settled bool, err error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	_, settled = f.opts.Store.Get(salvagedKey(s))
	return settled, f.opts.Store.Err()
}

// markSalvaged reports whether the run is new.
func (f *Fold) markSalvaged(s *batch.Stranded) bool {
	_, found := f.opts.Store.Get(salvagedKey(s))
	if !found {
		f.opts.Store.Put(salvagedKey(s), nil)
	}
	return !found
}

// judge returns the events of b that do not count.
func (f *Fold) judge(p *Progress, b *batch.Batch) (batch.Set, error) {
	if b.Stranded == nil || f.markSalvaged(b.Stranded) {
		return f.judgeTwins(p, b)
	}
	v := verdict{first: b.First}
	for i := range b.Count {
		v.dropped.Add(i, b.Count)
	}
	f.opts.Store.Put(verdictKey(b.Stamp, b.Origin), v.encode())
	return v.dropped, nil
}

func (f *Fold) takeReport(b *batch.Batch) error {
	rep, err := ReadReport(b.Record())
	if err == nil && f.markSalvaged(rep.Stranded) {
		for i, raw := range rep.Events {
			f.derived.Reject(derived.Rejected, "stranded", rep.Stream, event.View(raw), rep.Stranded.First(i), rep.Reason)
		}
	}
	return cmp.Or(err, f.opts.Store.Err())
}
