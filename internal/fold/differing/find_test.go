package differing

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"replicator/internal/event"
	"replicator/internal/fold"
	"replicator/internal/journal/batch"
	"replicator/internal/journal/ingest"
	"replicator/internal/test/foldtest"
	"replicator/vclock"
)

func eventWith(fields string) event.Event {
	return event.View([]byte(`{"specversion":"1.0","id":"1","source":"s",` + fields + `}`))
}

func TestDuplicatesAreComparedAsTwinsAre(t *testing.T) {
	const fields = `"type":"t","subject":"k","time":"2026-01-01T00:00:00Z","data":{"n":1}`
	stored, in := eventWith(fields), &batch.Batch{}
	for _, c := range []struct{ from, to, want string }{
		{`"t"`, `"\u0074","other":1`, ""},
		{`{"n":1}`, `{ "n": 1 }`, ""},
		{`00:00:00Z`, `01:00:00.0+01:00`, ""},
		{`"t"`, `"u"`, "type"},
		{`"k"`, `null`, "subject"},
		{`00Z`, `00.000000001Z`, "time"},
		{`"time"`, `"other"`, "time"},
		{`1}`, `1.0}`, "data"},
		{`"data":{"n":1}`, `"data_base64":"AA=="`, "data"},
	} {
		sent := eventWith(strings.Replace(fields, c.from, c.to, 1))
		if got := differsIn(&sent, stored.Raw, in); got != c.want || fold.Differ(&sent, in, &stored, in) != (got != "") {
			t.Errorf("%s differs in %q, want %q", sent.Raw, got, c.want)
		}
	}
	untimed := eventWith(`"type":"t"`)
	in.Stamp = 1e18
	delivered := event.View(event.AppendDelivered(nil, untimed.Raw, in.Place(0)))
	if got := differsIn(&delivered, untimed.Raw, in); got != "" {
		t.Errorf("an event as a reader got it differs in %q", got)
	}
}

func TestWhatIsTrimmedOrBeyondTheBudgetIsCountedAsUncompared(t *testing.T) {
	h, r := foldtest.NewHistory(t, 1), foldtest.NewReplica(t, []string{"r0"})
	var sent []event.Event
	var originals []ingest.Original
	for n := range 5 {
		ids := []string{fmt.Sprint("a", n), fmt.Sprint("b", n)}
		b := h.Publish(0, "s", foldtest.Event(ids[0], "t", "k", "1"), foldtest.Event(ids[1], "t", "k", "1"))
		if n == 1 {
			r.Journal.RollBefore(math.MaxInt64)
		}
		r.Take(b)
		r.Journal.RollBefore(0)
		for i, id := range ids {
			originals = append(originals, ingest.Original{Of: len(sent), At: b.Place(i)})
			sent = append(sent, event.View([]byte(foldtest.Event(id, "t", "k", "2"))))
		}
	}
	want := func(budget, differing, uncompared int) {
		t.Helper()
		f := Found{events: sent}
		if err := f.compare(t.Context(), r.Journal, originals, budget); err != nil || f.Count() != differing || f.Uncompared != uncompared {
			t.Errorf("%d differ and %d are uncompared (%v), want %d and %d", f.Count(), f.Uncompared, err, differing, uncompared)
		}
	}
	want(maxRead, 10, 0)
	want(3*minBatch, 6, 4)
	if err := r.Journal.Trim(func(vclock.Stamp, vclock.Clock) bool { return true }); err != nil {
		t.Fatal(err)
	}
	want(maxRead, 8, 2)
}
