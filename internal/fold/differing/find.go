// Package differing finds the duplicates of a publish that say something else than the stored
// event, and has the fold report them. It runs in the publisher's goroutine once the writer
// has answered, and reads each batch of originals once.
package differing

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"replicator/internal/event"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/internal/journal/ingest"
	"replicator/vclock"
)

// One publish reads batches until they add up to maxRead. Finding even a small one costs something.
const (
	maxRead  = 256 << 20
	minBatch = 16 << 10
)

// Found is what comparing the duplicates of one publish has shown. It refers to the publish's events.
type Found struct {
	// Uncompared counts the duplicates whose original is trimmed, or lay beyond what one publish may read.
	Uncompared int

	stream string
	events []event.Event
	differ []difference
}

type difference struct {
	ingest.Original
	attribute string
}

// Count returns how many duplicates differ.
func (f Found) Count() int { return len(f.differ) }

// Find compares the duplicates among events, which were published with the given result, with their originals.
func Find(ctx context.Context, j *journal.Journal, stream string, events []event.Event, result ingest.Result) (Found, error) {
	if result.Duplicates == 0 {
		return Found{}, nil
	}
	f := Found{stream: stream, events: events}
	err := f.compare(ctx, j, result.Originals(), maxRead)
	return f, err
}

func (f *Found) compare(ctx context.Context, j *journal.Journal, originals []ingest.Original, budget int) error {
	slices.SortFunc(originals, func(a, b ingest.Original) int { return a.At.Compare(b.At) })
	for len(originals) > 0 && budget > 0 {
		same := originals[:inFirstBatch(originals)]
		size, err := j.Unpack(ctx, same[0].At.Dot, func(b *batch.Batch, stored [][]byte) {
			for _, o := range same {
				if attribute := differsIn(&f.events[o.Of], stored[o.At.Seq-b.First], b); attribute != "" {
					f.differ = append(f.differ, difference{o, attribute})
				}
			}
		})
		if err != nil {
			return err
		}
		if size == 0 {
			f.Uncompared += len(same)
		} else {
			budget -= max(size, minBatch)
		}
		originals = originals[len(same):]
	}
	f.Uncompared += len(originals)
	slices.SortFunc(f.differ, func(a, b difference) int { return cmp.Compare(a.Of, b.Of) })
	return nil
}

// inFirstBatch returns how many of the originals share a batch with the first. No two batches of an origin have one stamp.
func inFirstBatch(originals []ingest.Original) (n int) {
	first := originals[0].At
	for n < len(originals) && originals[n].At.Stamp == first.Stamp && originals[n].At.Origin == first.Origin {
		n++
	}
	return n
}

// differsIn returns the first attribute in which an event differs from the stored one, or "".
// It judges as fold.Differ does twins, but needs no hash.
func differsIn(sent *event.Event, raw []byte, in *batch.Batch) string {
	if bytes.Equal(sent.Raw, raw) {
		return ""
	}
	stored := event.View(raw)
	switch {
	case !bytes.Equal(sent.Type(), stored.Type()):
		return "type"
	case !bytes.Equal(sent.Subject(), stored.Subject()):
		return "subject"
	case !sameTime(sent, &stored, in):
		return "time"
	case !sameData(sent, &stored):
		return "data"
	}
	return ""
}

// sameTime takes the stamp of an event without a time for its time too, since readers are given that.
func sameTime(sent, stored *event.Event, in *batch.Batch) bool {
	sentAt, sentTimed := sent.Instant()
	storedAt, storedTimed := stored.Instant()
	stamp := firstStamp(in).Time()
	switch {
	case sentTimed && storedTimed:
		return sentAt.Equal(storedAt)
	case sentTimed:
		return sentAt.Equal(stamp)
	}
	return !storedTimed || in.Stranded != nil && storedAt.Equal(stamp)
}

func sameData(a, b *event.Event) bool {
	sameJSON := bytes.Equal(a.Data(), b.Data()) || bytes.Equal(compact(a.Data()), compact(b.Data()))
	return sameJSON && bytes.Equal(a.Attribute("data_base64"), b.Attribute("data_base64"))
}

// compact drops the white space of JSON. Absent data stays absent.
func compact(text []byte) []byte {
	var out bytes.Buffer
	if json.Compact(&out, text) != nil {
		return text
	}
	return out.Bytes()
}

func firstStamp(b *batch.Batch) vclock.Stamp {
	if b.Stranded != nil {
		return b.Stranded.Stamp
	}
	return b.Stamp
}
