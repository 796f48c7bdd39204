package windows_test

import (
	"fmt"
	"testing"
	"time"

	"replicator/internal/fold/provisional/windowview"
	"replicator/internal/test/foldtest"
	"replicator/windowing"
)

// first returns the first result of a query, with all that has been published taken and nothing settled.
func (s *story) first(q windowview.Query) string {
	s.t.Helper()
	s.r.Take(s.Batches...)
	s.r.Drain()
	q.Limit = 1
	page, err := s.r.Windows.Read(s.t.Context(), q)
	if err != nil || len(page.Results) == 0 {
		s.t.Fatalf("the read gives %+v and %v", page, err)
	}
	return string(page.Results[0].Values)
}

func TestAReadCostsWhatItsPageHolds(t *testing.T) {
	for shape, c := range map[string]struct {
		interval time.Duration
		want     string
	}{
		"session: 3s":                    {4 * time.Second, `{"n":"1","d":"1"}`},
		"tumbling: 8s":                   {4 * time.Second, `{"n":"2","d":"2"}`},
		"sliding: {size: 8s, slide: 4s}": {4 * time.Second, `{"n":"2","d":"2"}`},
		"tumbling: 1h":                   {0, `{"n":"30000","d":"30000"}`},
	} {
		t.Run(shape, func(t *testing.T) {
			s := newStory(t, foldtest.NewReplica)
			s.rule("", shape+", aggregates: {n: count, d: distinct(data.u)}")
			from := s.Now.Truncate(time.Hour).AddDate(0, 0, -5)
			s.every(from, c.interval, 30_000, `{"u":%d}`)
			s.first(query("w"))
			for _, skipped := range []time.Duration{0, 20_000} {
				q, got := query("w"), ""
				q.Starts.Start = windowing.TimeOf(from.Add(skipped * c.interval))
				if bytes := allocated(func() { got = s.first(q) }); got != c.want || bytes > 100<<10 {
					t.Errorf("after %d events, the read gives %s, and allocates %d KiB", int(skipped), got, bytes>>10)
				}
			}
		})
	}
}

func TestALargeDistinctCountFollowsNewBatchesAndSettling(t *testing.T) {
	s := newStory(t, foldtest.NewReplica)
	s.rule("", "session: 3s, aggregates: {d: distinct(data.u)}")
	from := s.Now.AddDate(0, 0, -1)
	expect := func(n int) {
		t.Helper()
		same(t, "the count", []string{s.first(query("w"))}, []string{fmt.Sprintf(`{"d":"%d"}`, n)})
	}
	unsettled := func(after time.Duration, data string) { s.Publish(0, "s", s.event("k", from.Add(after), data)) }
	s.send(from, `{"u":"first"}`)
	s.send(from.Add(8*time.Second), `{"u":"first"}`, `{"u":"third"}`)
	s.every(from, 0, 20_000, `{"u":%d}`)
	unsettled(4*time.Second, `{"u":"second"}`)
	expect(20_001)
	unsettled(0, `{"u":"first"}`)
	unsettled(0, `{"u":100}`)
	unsettled(0, `{"u":"new"}`)
	expect(20_002)
	unsettled(2*time.Second, "{}")
	expect(20_003)
	unsettled(6*time.Second, "{}")
	expect(20_004)
	s.pass(time.Second)
	expect(20_004)
}

func TestAReadFromWithinALongUnsettledSessionLeavesItOut(t *testing.T) {
	s := newStory(t, foldtest.NewReplica)
	s.rule("", "session: 3s, aggregates: {n: count}")
	from := s.Now.AddDate(0, 0, -1)
	s.every(from, time.Second, 1000, `{"u":%d}`)
	s.every(from.Add(900*time.Second), time.Second, 200, `{"u":%d}`)
	s.every(from.Add(time.Hour), 0, 1, `{"u":%d}`)
	within := windowing.TimeOf(from.Add(800 * time.Second))
	starting, resumed := query("w"), query("w")
	starting.Starts.Start = within
	resumed.From = windowview.Position{Key: []byte("k\x00"), End: within.Add(250 * time.Second)}
	same(t, "the sessions", []string{s.first(starting), s.first(resumed)}, []string{`{"n":"1"}`, `{"n":"1200"}`})
}

func TestSlidingWindowsWithTooManyPiecesToKeepAreReadAsTheySettle(t *testing.T) {
	s := newStory(t, foldtest.NewReplica)
	s.rule("", "sliding: {size: 200s, slide: 50s}, "+manyLatest(8))
	for range 50 {
		s.every(s.Now.Add(-time.Hour), 50*time.Second, 6, largeValues)
	}
	s.r.Take(s.Batches...)
	before := table(t, s.r, "w")
	s.pass(time.Second)
	same(t, "the results", each(before, line), each(table(t, s.r, "w"), line))
}
