package windows_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"replicator/internal/base/wire"
	"replicator/internal/fold/derived"
	"replicator/windowing"
)

// The library's Table and the fold's task keep their windows in different ways, and must agree
// on every result, on when it comes, and on what is late. They differ on purpose in two things:
//
//   - The fold judges lateness and moves the watermark once for each batch, so a batch here has one event.
//   - A Table revises a window when only its count of events has changed. library.advance leaves those out.
func TestTheLibrarysTableAgreesWithTheFold(t *testing.T) {
	const seeds = 12
	for i, shape := range shapes {
		t.Run(shape, func(t *testing.T) {
			met := map[string]int{}
			for seed := range seeds {
				t.Run(fmt.Sprint(seed), func(t *testing.T) {
					met["seeds"]++
					compareWithLibrary(newMesh(t, i*seeds+seed), shape, seed, met)
				})
			}
			cases := []string{"closed", "revised", "closed by idleness", "only the count changed", "late"}
			if shape == "session" {
				cases = append(cases, "merged")
			}
			requireCases(t, met, seeds, cases...)
		})
	}
}

func compareWithLibrary(m *mesh, shape string, seed int, met map[string]int) {
	t, s := m.t, randomSpec(m.t, m.rng, shape)
	s.filtered, s.byModel, s.countOnly = false, false, seed%2 == 1
	s.lateness = []time.Duration{0, 10 * time.Minute, time.Hour}[seed%3]
	l := newLibrary(m, s, met)
	// A lone maximum takes the place of the lone count, so that an event can leave the values as they were.
	rule := strings.Replace(s.yaml(), "{n: count}", "{max: max(data.amount)}", 1)
	t.Log(rule)
	l.advance(m.Rules(0, "retention: 400d\nwindows: {w: "+rule+"}").Stamp.Time())
	m.pass(time.Second)

	pauses := []time.Duration{time.Millisecond, time.Minute, time.Minute, 5 * time.Minute, 10 * time.Minute, time.Hour}
	// Some events are held back further, to reach calendar windows that have closed, and to join sessions.
	heldBack := time.Hour
	if s.unit != "" {
		pauses, heldBack = append(pauses, 4*time.Hour), 12*time.Hour
	}
	for range 200 {
		// Each batch has a log time of its own, so they settle in the order in which they are written.
		last := m.Now
		m.Advance(pick(m.rng, pauses...))
		if round := m.Now.Truncate(5 * time.Minute); round.After(last) {
			m.Now = round
		}
		u := m.randomEvent(30 * time.Minute)
		u.time = u.time.Add(-pick(m.rng, 0, 0, 0, heldBack, 2*heldBack))
		if u.malformed() {
			u.amount = ""
		}
		m.publish(m.rng.IntN(len(m.Members)), u)
		l.add(m.events[len(m.events)-1])
	}
	m.pass(48 * time.Hour)
	r := m.folded()
	l.advance(r.Fold.Progress().LogTime().Time())

	same(t, "the fold's late events, against the table's", reported(t, r, derived.Late, "w"), l.late)
	same(t, "the fold's results, against the table's", each(stream(t, r, "window.w"), l.describeEmitted), l.results)
}

// library drives a windowing.Table, and puts its results in the fold's terms.
type library struct {
	t     *testing.T
	table *windowing.Table
	names []string
	met   map[string]int
	// times are the log times to which the table has been advanced.
	times []time.Time
	// revisions holds the number that the fold should have given to each window's last result.
	revisions     map[string]uint64
	results, late []string
}

func newLibrary(m *mesh, s spec, met map[string]int) *library {
	l := &library{t: m.t, names: []string{"n", "sum", "min", "max", "avg", "users", "last"}, met: met, revisions: map[string]uint64{}}
	c := windowing.Config{
		Shape:   windowing.Shape{Size: s.size, Slide: s.slide, Gap: s.gap, Unit: windowing.Unit(s.unit)},
		Timing:  windowing.Timing{OutOfOrder: s.outOfOrder, IdleAfter: s.idle, Lateness: cmp.Or(s.lateness, windowing.Unlimited)},
		Funcs:   []windowing.Func{windowing.Count, windowing.Sum, windowing.Min, windowing.Max, windowing.Avg, windowing.Distinct, windowing.Last},
		Regions: m.Members,
	}
	if s.zone != nil {
		c.Shape.Zone = windowing.NewZone(s.zone)
	}
	if s.countOnly {
		l.names, c.Funcs = []string{"max"}, []windowing.Func{windowing.Max}
	}
	var err error
	l.table, err = windowing.NewTable(c)
	if err != nil {
		m.t.Fatal(err)
	}
	return l
}

// add gives the table an event at its log time. Like the fold, it first closes what fell due before.
func (l *library) add(u usage) {
	now, amount := u.at.Stamp.Time(), strings.Trim(strings.TrimPrefix(u.amount, "null"), `"`)
	fields := map[string]string{"n": "1", "sum": amount, "min": amount, "max": amount, "avg": amount, "users": u.user, "last": u.user}
	values := each(l.names, func(name string) string { return fields[name] })
	l.met["closed by idleness"] += l.advance(now)
	err := l.table.Add(now, windowing.Event{Region: u.at.Origin.Region, Key: u.subject, Time: u.time, Values: values})
	if errors.Is(err, windowing.ErrLate) {
		l.late = append(l.late, u.id)
		l.met["late"]++
	} else if err != nil {
		l.t.Fatal(err)
	}
	l.advance(now)
}

// advance notes what the fold should have emitted by a log time, and returns how many results the table gave.
// The revisions are numbered again, since the fold does not count those that it leaves out.
func (l *library) advance(now time.Time) int {
	l.times = append(l.times, now)
	results := l.table.Advance(now)
	for _, r := range results {
		var inTable, inFold uint64
		var replaced []string
		for _, p := range r.Replaces {
			revision := l.revisions[labelResult(p)]
			inTable, inFold = max(inTable, p.Revision+1), max(inFold, revision+1)
			replaced = append(replaced, describeRevision(labelResult(p), p.Values, revision))
		}
		if r.Revision != inTable {
			l.t.Fatalf("the table's result %+v should be revision %d", r, inTable)
		}
		if len(r.Replaces) == 1 {
			p := r.Replaces[0]
			if labelResult(p) == labelResult(r) && slices.Equal(p.Values, r.Values) && p.Events < r.Events {
				l.met["only the count changed"]++
				continue
			}
		}
		kind := []string{"closed", "revised", "merged"}[min(len(replaced), 2)]
		l.met[kind]++
		l.revisions[labelResult(r)] = inFold
		l.results = append(l.results, describeChange(now, kind == "closed", describeRevision(labelResult(r), r.Values, inFold), replaced))
	}
	return len(results)
}

// describeEmitted dates a result of the fold by the first time at which the table could have given it.
func (l *library) describeEmitted(e emitted) string {
	d := e.Data
	if d.Previous != nil {
		d.Replaces = append(d.Replaces, wire.WindowResult{Start: d.Start, End: d.End, Values: d.Previous, Revision: d.Revision - 1})
	}
	describe := func(w wire.WindowResult) string {
		var values map[string]string
		if err := json.Unmarshal([]byte(w.Values), &values); err != nil {
			l.t.Fatal(err)
		}
		return describeRevision(label(d.Key, w.Start, w.End), each(l.names, func(name string) string { return values[name] }), w.Revision)
	}
	by := e.Time
	i, _ := slices.BinarySearchFunc(l.times, by, time.Time.Compare)
	if i < len(l.times) {
		by = l.times[i]
	}
	return describeChange(by, e.Type == "window.closed", describe(d.WindowResult), each(d.Replaces, describe))
}

func labelResult(r windowing.Result) string { return label([]string{r.Key}, r.Start, r.End) }

func describeRevision(window string, values []string, revision uint64) string {
	return fmt.Sprintf("%s %q revision %d", window, values, revision)
}

func describeChange(by time.Time, first bool, result string, replaced []string) string {
	return fmt.Sprintf("by %s, first %t: %s, replacing %s\n", by.UTC().Format(time.RFC3339Nano), first, result, replaced)
}
