package salvage

import (
	"bytes"
	"fmt"
	"slices"

	"replicator/internal/base/jsonout"
	"replicator/internal/event"
	"replicator/internal/fold"
	"replicator/internal/fold/control"
	"replicator/internal/fold/derived"
	"replicator/internal/fold/keyed"
	"replicator/internal/journal/batch"
	"replicator/internal/rules"
	"replicator/internal/workflow/sagaevent"
	"replicator/vclock"
)

// runBytes ends a run. The fold knows a run by its first event, so every version
// of this program must divide a batch alike.
const runBytes = 256 << 10

const (
	reasonSaga       = "the region was removed before this step of a saga reached another, so it was not published again; a worker there may have acted on it"
	reasonRules      = "the region was removed before this change of the rules reached another, so it never took effect; apply it again if it is still wanted"
	reasonDeadLetter = "the region was removed before this dead letter reached another; its data says why the message was not taken"
	reasonRefused    = "the region was removed before its report that %s had refused this event reached another; the event was never stored"
	reasonDecision   = "the region was removed before this decision on a conflict reached another, so it never took effect; look at the key, and decide again"
)

// run is consecutive events of a stranded batch, as the draft that publishes or reports them.
type run struct {
	draft    batch.Draft
	stranded *batch.Stranded
	events   uint64
}

// eventCount returns how many events the runs of a batch hold.
func eventCount(b *batch.Batch) (uint64, error) {
	_, isDecision := keyed.DecidedStream(b.Stream)
	switch {
	case b.Stream == control.ReportTopic:
		rep, err := control.ReadReport(b.Record())
		return uint64(len(rep.Events)), err
	case b.Stream == control.DeadLettersTopic:
		letters, err := control.ReadDeadLetters(b.Record())
		return uint64(len(letters.Events)), err
	case b.Stream == fold.RulesTopic, isDecision:
		return 1, nil
	}
	return uint64(len(b.IDs)), nil
}

// runsOf returns nothing for a tick, or for a record such as a consumer's cursor
// that means nothing outside its own history.
func (bs branches) runsOf(b *batch.Batch) ([]run, error) {
	stream, isDecision := keyed.DecidedStream(b.Stream)
	switch {
	case b.Stranded != nil:
		s, d := *b.Stranded, b.Again()
		s.Copies = append(slices.Clip(s.Copies), bs.dot(b, 0))
		d.Stranded = &s
		return []run{{d, &s, uint64(b.Count)}}, nil
	case b.Kind == batch.Events:
		return bs.divide(b)
	case b.Stream == control.ReportTopic:
		rep, err := control.ReadReport(b.Record())
		return []run{{b.Again(), rep.Stranded, uint64(len(rep.Events))}}, err
	case b.Stream == control.DeadLettersTopic:
		letters, err := control.ReadDeadLetters(b.Record())
		why := reasonDeadLetter
		if letters.Rule != "" {
			why = fmt.Sprintf(reasonRefused, letters.Rule)
		}
		return []run{report(bs.stranded(b, 0), letters.Stream, why, letters.Events...)}, err
	case b.Stream == fold.RulesTopic:
		change := jsonout.Object{}.Text("specversion", "1.0").Text("id", derived.ID("rules", b.Stamp.String(), b.Origin.Region).String()).
			Text("source", "replicator").Text("type", "rules.changed").Raw("data", rules.DocumentOf(b.Record()))
		return []run{report(bs.stranded(b, 0), "", reasonRules, change.Close())}, nil
	case isDecision:
		c, err := keyed.DecisionChange(b)
		return []run{report(bs.stranded(b, 0), stream, reasonDecision, c.Write.Event)}, err
	}
	return nil, nil
}

func (bs branches) stranded(b *batch.Batch, from int) *batch.Stranded {
	return &batch.Stranded{Source: b.Hash, Stamp: b.Stamp, Copies: []vclock.Dot{bs.dot(b, from)}, Clock: bs.clock(b)}
}

func report(s *batch.Stranded, stream, reason string, events ...[]byte) run {
	record := control.Report{Stranded: s, Stream: stream, Reason: reason, Events: events}.Encode()
	return run{batch.Draft{Kind: batch.Control, Stream: control.ReportTopic, Body: record}, s, uint64(len(events))}
}

// divide splits a batch of events into runs. A saga's events are reported, and the others published again.
func (bs branches) divide(b *batch.Batch) (runs []run, err error) {
	events, err := new(batch.Unpacker).Unpack(b)
	_, sagaStream := sagaevent.SagaOf(b.Stream)
	ofSaga := func(i int) bool { return sagaStream || sagaevent.IsCommand(new(event.View(events[i]))) }
	for from, to := 0, 0; from < len(events); from = to {
		reported := ofSaga(from)
		for size := 0; to < len(events) && size < runBytes && ofSaga(to) == reported; to++ {
			size += len(events[to])
		}
		s := bs.stranded(b, from)
		if reported {
			runs = append(runs, report(s, b.Stream, reasonSaga, events[from:to]...))
			continue
		}
		var p batch.Packer
		for i, raw := range events[from:to] {
			if _, timed := event.View(raw).Time(); !timed {
				raw = event.AppendDelivered(nil, raw, s.First(i)) // with its first stamp as its time
			}
			p.Add(raw)
		}
		d := batch.Draft{Kind: batch.Events, Stream: b.Stream, IDs: b.IDs[from:to], Body: bytes.Clone(p.Pack()), Stranded: s}
		runs = append(runs, run{d, s, uint64(to - from)})
	}
	return runs, err
}
