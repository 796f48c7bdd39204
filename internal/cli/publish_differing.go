package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"replicator/client"
	"replicator/internal/cli/fileimport"
	"replicator/internal/event"
	"replicator/internal/event/rows"
)

// duplicateNotes says which of the duplicates were no plain repeats.
func (p *publishCommand) duplicateNotes(ctx context.Context, loader *fileimport.Loader, r client.Receipt) (notes []string) {
	if r.Differing > 0 {
		note := fmt.Sprintf("differing: %d of the duplicates are not the same as the stored events, which stand", r.Differing)
		if r.FirstDiffering != nil {
			note += "; the first is " + cmp.Or(p.describeDiffering(ctx, loader, r.FirstDiffering), describeReport(r.FirstDiffering))
		}
		notes = append(notes, note)
	}
	if r.Uncompared > 0 {
		notes = append(notes, fmt.Sprintf("uncompared: %d of the duplicates may differ, since their stored events are trimmed or too many to read", r.Uncompared))
	}
	return notes
}

// describeDiffering sets a row beside the stored event, since the region says only that their data differs.
// It is empty if either cannot be read.
func (p *publishCommand) describeDiffering(ctx context.Context, loader *fileimport.Loader, r *client.Report) string {
	if !loader.CanRepeat() || r.SourceRow == 0 {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, askFor)
	defer cancel()
	stored, err := p.asker.Trace(ctx, p.stream, client.TraceQuery{ID: r.ID, Source: r.Source})
	if err != nil {
		return ""
	}
	loader.Progress = nil
	sink := &comparingSink{report: r, stored: stored.Event}
	if err := loader.Events(ctx, sink); !errors.Is(err, errCompared) {
		return ""
	}
	return fmt.Sprintf("row %d, with the id %s: %s", r.SourceRow, rows.Quote(r.ID), sink.difference)
}

var errCompared = errors.New("the row has been compared")

// A comparingSink ends the reading at the row that a report is about.
type comparingSink struct {
	report     *client.Report
	stored     []byte
	difference string
}

func (s *comparingSink) Flush() error { return nil }

func (s *comparingSink) Add(raw []byte) error {
	e := event.View(raw)
	if e.SourceRow() != s.report.SourceRow || string(e.ID()) != s.report.ID || string(e.Source()) != s.report.Source {
		return nil
	}
	s.difference = differenceOf(raw, s.stored)
	if s.difference == "" {
		return nil // another file has a row of this number and id
	}
	return errCompared
}

// differenceOf names the first value in which a sent event differs from the stored one. It is empty if they are the same.
func differenceOf(sent, stored []byte) string {
	sentData, storedData := event.View(sent).Data(), event.View(stored).Data()
	ours, theirs := gjson.ParseBytes(sentData), gjson.ParseBytes(storedData)
	if !ours.IsObject() || !theirs.IsObject() {
		return ""
	}
	// Values go first, so that a header in other letters does not hide a corrected amount.
	if name, a, b := firstUnequal(ours, theirs); name != "" {
		return describeValues(name, a, b)
	}
	if name, b, a := firstUnequal(theirs, ours); name != "" {
		return describeValues(name, a, b)
	}
	for _, name := range []string{"type", "subject", "time"} {
		a, b := gjson.GetBytes(sent, name), gjson.GetBytes(stored, name)
		if a.Str != b.Str && (name != "time" || !a.Time().Equal(b.Time())) {
			return describeValues("the event's "+name, a.Raw, b.Raw)
		}
	}
	if !bytes.Equal(sentData, storedData) {
		return "in this row, only the spelling or the order of the column names differs"
	}
	return ""
}

// firstUnequal returns the quoted name of the first field of a that b lacks or has another value for, and both values.
func firstUnequal(a, b gjson.Result) (name, inA, inB string) {
	exact, loose := map[string]string{}, map[string]string{}
	for key, value := range b.ForEach {
		exact[key.Str], loose[rows.NormalizeName(key.Str)] = value.Raw, value.Raw
	}
	for key, value := range a.ForEach {
		other := cmp.Or(exact[key.Str], loose[rows.NormalizeName(key.Str)])
		if value.Raw != other {
			return rows.Quote(key.Str), value.Raw, other
		}
	}
	return "", "", ""
}

func describeValues(name, sent, stored string) string {
	return fmt.Sprintf("%s is %.80s here, and %.80s in the stored event", name, cmp.Or(sent, "absent"), cmp.Or(stored, "absent"))
}
