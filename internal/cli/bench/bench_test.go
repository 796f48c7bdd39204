package bench

import (
	"encoding/json"
	"testing"
)

func TestEventsAreDistinctAndOfTheSizeAsked(t *testing.T) {
	for _, size := range []int{minEventSize, DefaultEventSize, 4096} {
		b, _ := newGenerator("r01", size).body(500)
		var events []json.RawMessage
		if err := json.Unmarshal(b.text, &events); err != nil {
			t.Fatal(err)
		}
		ids := map[string]bool{}
		for _, text := range events {
			var event struct {
				ID   string
				Data struct{ Ref string }
			}
			if err := json.Unmarshal(text, &event); err != nil || len(text) != size {
				t.Fatalf("%s has %d bytes, not %d (%v)", text, len(text), size, err)
			}
			if size == DefaultEventSize && len(event.Data.Ref) < 60 {
				t.Fatalf("%s has only %d random characters", text, len(event.Data.Ref))
			}
			ids[event.ID] = true
		}
		if len(ids) != 500 {
			t.Errorf("%d distinct ids in 500 events", len(ids))
		}
	}
}

func TestReportTakesMediansAndTheirRatio(t *testing.T) {
	runs := func(rates ...float64) (all []Figures) {
		for _, rate := range rates {
			all = append(all, Figures{"events_per_sec": rate, "cpu_seconds": 1})
		}
		return all
	}
	r := newReport(Options{}, runs(900, 100, 300), runs(40, 80))
	if r.Replicator.Median["events_per_sec"] != 300 || r.NATS.Median["events_per_sec"] != 60 || len(r.Ratio) != 1 || r.Ratio["events_per_sec"] != 5 {
		t.Errorf("got %+v and %+v", r, r.NATS)
	}
}

func TestKeysAreAsManyAsAsked(t *testing.T) {
	o, keys := Options{Keys: 70_000}, map[string]bool{}
	for n := range 2 * o.Keys {
		keys[o.key(n)] = true
	}
	if len(keys) != o.Keys {
		t.Errorf("%d distinct keys, want %d", len(keys), o.Keys)
	}
}

func TestArrivalsWantEachMessageOnce(t *testing.T) {
	g, a := newGenerator("", DefaultEventSize), newArrivals(2, DefaultEventSize)
	_, first := g.message(0)
	_, second := g.message(1)
	_, stranger := g.message(2)
	if done, err := a.take(second); done || err != nil || !json.Valid(second) {
		t.Fatalf("%s gave %t, %v", second, done, err)
	}
	for _, bad := range [][]byte{second, stranger, first[:100], nil} {
		if _, err := a.take(bad); err == nil {
			t.Errorf("took %q", bad)
		}
	}
	if done, err := a.take(first); !done || err != nil {
		t.Errorf("the last gave %t, %v", done, err)
	}
}
