package windowing

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"

	"replicator/vclock"
)

var allFuncs = []Func{Count, Sum, Min, Max, Avg, Distinct, Last}

// model keeps every event, and computes each window from all of them. It shares no code with Table.
type model struct {
	Config
	loc       *time.Location
	watermark time.Time
	// latest and heard are each region's latest event time, and when that arrived.
	latest, heard map[string]time.Time
	// counted has an entry for each event and each span that took it. For sessions the span is the event's own.
	counted []counted
}

type counted struct {
	Event
	start, end time.Time
}

func (m *model) advance(now time.Time) {
	var each []time.Time
	for _, region := range m.Regions {
		if m.heard[region].IsZero() {
			m.heard[region] = now
		}
		if m.Timing.IdleAfter > 0 && now.Sub(m.heard[region]) >= m.Timing.IdleAfter {
			each = append(each, now)
		} else {
			each = append(each, m.latest[region])
		}
	}
	m.watermark = later(m.watermark, slices.MinFunc(each, time.Time.Compare).Add(-m.Timing.OutOfOrder))
}

func later(a, b time.Time) time.Time { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }

func (m *model) sealed(end time.Time) bool {
	return m.Timing.Lateness != Unlimited && !m.watermark.Before(end.Add(m.Timing.Lateness))
}

func (m *model) spansOf(e Event) (spans []counted) {
	switch s := m.Shape; {
	case s.Gap > 0:
		return []counted{{e, e.Time, e.Time.Add(s.Gap)}}
	case s.Unit == Day:
		year, month, day := e.Time.In(m.loc).Date()
		return []counted{{e, time.Date(year, month, day, 0, 0, 0, 0, m.loc).UTC(), time.Date(year, month, day+1, 0, 0, 0, 0, m.loc).UTC()}}
	}
	for start := e.Time.Truncate(time.Hour); e.Time.Before(start.Add(m.Shape.Size)); start = start.Add(-time.Hour) {
		if start.Unix()%int64(cmp.Or(m.Shape.Slide, m.Shape.Size)/time.Second) == 0 {
			spans = append(spans, counted{e, start, start.Add(m.Shape.Size)})
		}
	}
	return spans
}

func (m *model) add(now time.Time, e Event) (late bool) {
	m.advance(now)
	for _, c := range m.spansOf(e) {
		refused := m.sealed(c.end)
		if m.Shape.Gap > 0 {
			overlapped := slices.DeleteFunc(m.results(), func(r Result) bool { return r.Key != e.Key || !r.Start.Before(c.end) || !c.start.Before(r.End) })
			inside := slices.ContainsFunc(overlapped, func(r Result) bool { return !c.start.Before(r.Start) })
			refused = refused && !inside || slices.ContainsFunc(overlapped, func(r Result) bool { return m.sealed(r.End) })
		}
		if refused {
			late = true
		} else {
			m.counted = append(m.counted, c)
		}
	}
	if e.Time.After(m.watermark) {
		m.latest[e.Region] = later(m.latest[e.Region], slices.MinFunc([]time.Time{e.Time, now}, time.Time.Compare))
		m.heard[e.Region] = now
	}
	return late
}

// results returns every window by end and key, without revisions.
func (m *model) results() (all []Result) {
	sorted := slices.Clone(m.counted)
	slices.SortStableFunc(sorted, func(a, b counted) int {
		return cmp.Or(cmp.Compare(a.Key, b.Key), a.start.Compare(b.start), a.Time.Compare(b.Time))
	})
	for len(sorted) > 0 {
		r, n := Result{Key: sorted[0].Key, Start: sorted[0].start, End: sorted[0].end}, 0
		for ; n < len(sorted) && sorted[n].Key == r.Key && (sorted[n].start.Equal(r.Start) || m.Shape.Gap > 0 && sorted[n].start.Before(r.End)); n++ {
			r.End = sorted[n].end
		}
		r.Events, r.Values = uint64(n), valuesOf(sorted[:n])
		all = append(all, r)
		sorted = sorted[n:]
	}
	slices.SortFunc(all, byEndAndKey)
	return all
}

func byEndAndKey(a, b Result) int { return cmp.Or(a.End.Compare(b.End), cmp.Compare(a.Key, b.Key)) }

// valuesOf computes allFuncs over events that are in order of time, and give one value to every function.
func valuesOf(events []counted) []string {
	var numbers []*big.Rat
	sum, texts, last := new(big.Rat), map[string]bool{}, ""
	for _, e := range events {
		if x, ok := new(big.Rat).SetString(e.Values[0]); ok {
			numbers = append(numbers, x)
			sum.Add(sum, x)
			last = e.Values[0]
			texts[last] = true
		}
	}
	if len(numbers) == 0 {
		return []string{"0", "0", "", "", "", "0", ""}
	}
	mean := halfEven(new(big.Rat).Quo(sum, big.NewRat(int64(len(numbers)), 1)))
	least, most := slices.MinFunc(numbers, (*big.Rat).Cmp), slices.MaxFunc(numbers, (*big.Rat).Cmp)
	return []string{strconv.Itoa(len(numbers)), plain(sum), plain(least), plain(most), plain(mean), strconv.Itoa(len(texts)), last}
}

// reader keeps the results that stand, as a user of a table would.
type reader map[string]Result

func nameOf(r Result) string { return fmt.Sprint(r.Key, r.Start, r.End) }

func (standing reader) take(t *testing.T, results []Result) {
	t.Helper()
	if !slices.IsSortedFunc(results, byEndAndKey) {
		t.Fatalf("the results are out of order: %v", results)
	}
	for _, r := range results {
		var revision uint64
		for _, earlier := range r.Replaces {
			if !reflect.DeepEqual(standing[nameOf(earlier)], earlier) {
				t.Fatalf("%v replaces what the reader does not have", r)
			}
			delete(standing, nameOf(earlier))
			revision = max(revision, earlier.Revision+1)
		}
		if _, repeated := standing[nameOf(r)]; repeated || r.Revision != revision {
			t.Fatalf("%v is a repeat, or is not revision %d", r, revision)
		}
		r.Replaces = nil
		standing[nameOf(r)] = r
	}
}

func (standing reader) has(want Result) bool {
	got := standing[nameOf(want)]
	got.Revision = 0
	return reflect.DeepEqual(got, want)
}

func randomConfig(r *rand.Rand, shape Shape) Config {
	hours := func(n int) time.Duration { return time.Duration(r.IntN(n)) * time.Hour }
	return Config{
		Shape: shape, Funcs: allFuncs, Regions: []string{"a", "b", "c"}[:1+r.IntN(3)],
		Timing: Timing{OutOfOrder: hours(3), IdleAfter: hours(5), Lateness: []time.Duration{Unlimited, 0, hours(8)}[r.IntN(3)]},
	}
}

func TestATableAgreesWithABatchComputation(t *testing.T) {
	zone, loc := zoneOf(t, "America/New_York")
	for name, shape := range map[string]Shape{
		"tumbling": {Size: 2 * time.Hour}, "sliding": {Size: 5 * time.Hour, Slide: 2 * time.Hour},
		"session": {Gap: 90 * time.Minute}, "calendar": {Unit: Day, Zone: zone},
	} {
		t.Run(name, func(t *testing.T) {
			r, late, revised, merged := seeded(t), 0, 0, 0
			for round := range 20 {
				m := &model{Config: randomConfig(r, shape), loc: loc, latest: map[string]time.Time{}, heard: map[string]time.Time{}}
				table, standing := newTable(t, m.Config), reader{}
				now := time.Date(2024, 3, 9, 0, 0, 0, 0, time.UTC)
				for step := range 80 {
					now = now.Add(time.Duration(r.IntN(4)) * 30 * time.Minute)
					value := []string{"", "7", "7.0", randomNumber(r)}[r.IntN(4)]
					e := Event{
						Region: m.Regions[r.IntN(len(m.Regions))], Key: strconv.Itoa(r.IntN(2)),
						Time: now.Add(time.Duration(2-r.IntN(1+r.IntN(40))) * 30 * time.Minute), Values: slices.Repeat([]string{value}, len(allFuncs)),
					}
					err, wantLate := table.Add(now, e), m.add(now, e)
					if wantLate != errors.Is(err, ErrLate) || !wantLate && err != nil {
						t.Fatalf("round %d, step %d: Add returns %v; want late %v", round, step, err, wantLate)
					}
					if wantLate {
						late++
					}
					if r.IntN(8) == 0 {
						table = throughJSON(t, table)
					}
					if r.IntN(2) == 0 {
						continue
					}
					m.advance(now)
					results := table.Advance(now)
					standing.take(t, results)
					for _, got := range results {
						if m.watermark.Before(got.End) {
							t.Fatalf("round %d, step %d: %v closes at the watermark %v", round, step, got, m.watermark)
						}
						revised += min(1, len(got.Replaces))
						merged += len(got.Replaces) / 2
					}
					for _, want := range m.results() {
						if !m.watermark.Before(want.End) && !standing.has(want) {
							t.Fatalf("round %d, step %d: got %v, want %v", round, step, standing[nameOf(want)], want)
						}
					}
				}
				standing.take(t, table.Flush())
				want := m.results()
				if len(standing) != len(want) || slices.ContainsFunc(want, func(r Result) bool { return !standing.has(r) }) {
					t.Fatalf("round %d: got %v, want %v", round, slices.SortedFunc(maps.Values(standing), byEndAndKey), want)
				}
			}
			if late == 0 || revised == 0 || shape.Gap > 0 && merged == 0 {
				t.Errorf("the rounds had %d late events, %d revisions and %d merges; want some of each", late, revised, merged)
			}
		})
	}
}

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func newTable(t *testing.T, c Config) *Table {
	t.Helper()
	table, err := NewTable(c)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func mustAdd(t *testing.T, table *Table, now time.Time, e Event) {
	t.Helper()
	if err := table.Add(now, e); err != nil {
		t.Fatal(err)
	}
}

func TestATableForgetsSealedWindows(t *testing.T) {
	for _, shape := range []Shape{{Size: time.Minute}, {Size: time.Minute, Slide: 20 * time.Second}, {Gap: time.Second}} {
		table := newTable(t, Config{Shape: shape, Timing: Timing{IdleAfter: time.Minute, Lateness: time.Minute}})
		for i := range 100 {
			mustAdd(t, table, noon.Add(time.Duration(i)*10*time.Second), Event{Key: strconv.Itoa(i % 3)})
		}
		table.Advance(noon.Add(time.Hour))
		if len(table.byKey) > 0 || len(table.timers) > 0 {
			t.Errorf("%+v: %d keys and %d timers are left", shape, len(table.byKey), len(table.timers))
		}
	}
}

func TestAnEventAfterAFlushMakesARevision(t *testing.T) {
	table := newTable(t, Config{Shape: Shape{Unit: Month}})
	for revision := range uint64(3) {
		mustAdd(t, table, noon, Event{})
		got := table.Flush()
		if len(got) != 1 || got[0].Revision != revision || got[0].Events != revision+1 || !got[0].Start.Equal(noon.Add(-12*time.Hour)) || table.Flush() != nil {
			t.Fatalf("got %v, want revision %d of March once", got, revision)
		}
	}
}

func TestAClockThatIsSetBackMakesNoRegionIdle(t *testing.T) {
	table := newTable(t, Config{Shape: Shape{Size: time.Second}, Timing: Timing{IdleAfter: time.Minute}, Regions: []string{"a", "b"}})
	table.Advance(time.Time{})
	mustAdd(t, table, noon, Event{Region: "a"})
	table.Advance(noon.Add(-time.Hour))
	mustAdd(t, table, noon.Add(5*time.Second), Event{Region: "a"})
	now := noon.Add(10 * time.Second)
	if got := table.Advance(now); got != nil {
		t.Fatalf("%v closes without b", got)
	}
	table.Watermark().SetRegions([]string{"a"}, vclock.StampOf(now))
	if got := table.Advance(now); len(got) != 1 {
		t.Fatalf("once b is gone, got %v", got)
	}
}

func TestAConfigThatCannotWorkIsRefused(t *testing.T) {
	minute := Shape{Size: time.Minute}
	for _, c := range []Config{
		{}, {Shape: minute, Funcs: []Func{0}}, {Shape: minute, Funcs: []Func{Last + 1}}, {Shape: minute, Regions: []string{"a", "a"}},
		{Shape: minute, Timing: Timing{OutOfOrder: -1}}, {Shape: minute, Timing: Timing{IdleAfter: -1}}, {Shape: minute, Timing: Timing{Lateness: -2}},
	} {
		if _, err := NewTable(c); err == nil {
			t.Errorf("%+v is taken", c)
		}
	}
}

func TestAWrongEventChangesNothing(t *testing.T) {
	config := Config{Shape: Shape{Size: time.Hour}, Funcs: []Func{Count, Sum}}
	table, good := newTable(t, config), []string{"x", "1"}
	for _, c := range []struct {
		now time.Time
		Event
	}{
		{time.Time{}, Event{Values: good}}, {noon, Event{Region: "unknown", Values: good}},
		{noon, Event{}}, {noon, Event{Values: []string{"x", "n/a"}}}, {noon, Event{Values: []string{"x", "1e99"}}},
		{noon, Event{Time: landmarks[len(landmarks)-1], Values: good}}, {noon, Event{Time: time.Unix(1<<60, 0), Values: good}},
	} {
		if err := table.Add(c.now, c.Event); err == nil || errors.Is(err, ErrLate) || !reflect.DeepEqual(table, newTable(t, config)) {
			t.Errorf("%+v gives %v, and leaves %+v", c, err, table)
		}
	}
}

func TestZeroValuesDoNotPanic(t *testing.T) {
	var table Table
	if table.Add(noon, Event{}) == nil || table.Advance(noon) != nil || table.Flush() != nil {
		t.Error("a table that NewTable did not make takes events")
	}
	if w := NewWatermark(Timing{}, nil, 0); w.Advance(second(5)).Valid() || w.Due(Time{}) != Never {
		t.Error("a watermark with no regions moves")
	}
	utc := NewZone(time.UTC)
	for _, zone := range []*Zone{nil, {}, NewZone(nil)} {
		got, want := Shape{Unit: Day, Zone: zone}, Shape{Unit: Day, Zone: utc}
		if got.Pane(TimeOf(noon)) != want.Pane(TimeOf(noon)) || !slices.Equal(encoded(zone), encoded(utc)) {
			t.Errorf("the zone %v is not UTC", zone)
		}
	}
}
