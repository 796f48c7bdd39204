package differing

import (
	"context"
	"strconv"

	"replicator/internal/base/reason"
	"replicator/internal/base/wire"
	"replicator/internal/fold"
	"replicator/internal/fold/control"
	"replicator/internal/fold/derived"
	"replicator/internal/journal"
	"replicator/internal/journal/ingest"
	"replicator/internal/mesh/versions"
)

// recordBytes of events end a record, which then has fewer letters than the fold forgets at once.
const recordBytes = 512 << 10

var duplicateDiffers = reason.Define("duplicate-differs",
	"event {id} of stream {stream} was sent again with other {attribute}; only the first counts, which is number {seq} of {region}")

// First returns the report on the first duplicate that differs, or nil.
func (f Found) First() *wire.Report {
	if len(f.differ) == 0 {
		return nil
	}
	return fold.ReportOf(derived.DedupRule, &f.events[f.differ[0].Of], f.causeOf(f.differ[0]).Why)
}

// Report stores the records from which the fold reports the differing duplicates in sys.rejected. It stores
// none before format 2, and ends at the first that the writer refuses. Calling it again reports nothing twice.
func (f Found) Report(ctx context.Context, w *ingest.Writer, j *journal.Journal, p fold.Progress) error {
	if len(f.differ) == 0 {
		return nil
	}
	if may, err := mayRecord(j, p); !may || err != nil {
		return err
	}
	for left := f.differ; len(left) > 0; {
		letters := control.DeadLetters{Rule: derived.DedupRule, Stream: f.stream}
		for size := 0; len(left) > 0 && size < recordBytes; left = left[1:] {
			raw := compact(f.events[left[0].Of].Raw)
			letters.Events, letters.Causes = append(letters.Events, raw), append(letters.Causes, f.causeOf(left[0]))
			size += len(raw)
		}
		if _, err := w.RecordWithinShare(ctx, control.DeadLettersTopic, letters.Encode()); err != nil {
			return err
		}
	}
	return nil
}

// mayRecord reports whether format 2 is in force, or is sure to be from the start of a mesh that has folded nothing yet.
func mayRecord(j *journal.Journal, p fold.Progress) (bool, error) {
	if len(p.Heads) > 0 {
		return p.Versions.InForce.Covers(versions.Second()), nil
	}
	level, unheard, err := versions.Founding(j, p.Roster.Members)
	return len(unheard) == 0 && level.Covers(versions.Second()), err
}

func (f Found) causeOf(d difference) control.Cause {
	e := &f.events[d.Of]
	return control.Cause{
		ID: derived.ID(derived.Rejected, derived.DedupRule, f.stream, e.Identity().String(), strconv.FormatUint(fold.Content(e), 16)),
		Why: duplicateDiffers.With("id", strconv.Quote(string(e.ID())), "stream", f.stream, "attribute", d.attribute,
			"region", d.At.Origin.Region, "seq", strconv.FormatUint(d.At.Seq, 10)),
	}
}
