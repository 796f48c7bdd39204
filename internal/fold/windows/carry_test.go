package windows_test

import (
	"strings"
	"testing"
	"time"

	"replicator/internal/base/wire"
	"replicator/internal/fold/derived"
	"replicator/internal/test/foldtest"
)

const (
	day       = 24 * time.Hour
	shortKept = "retention: 45d"
	yearly    = "calendar: {unit: year}, "
)

func TestAnOpenWindowGoesOnCountingUnderAChangedRule(t *testing.T) {
	s := newStory(t, foldtest.NewFirstReplica)
	s.rule(shortKept, yearly+"aggregates: {n: count, users: distinct(data.u), first: latest(data.first)}")
	s.send(s.Now, `{"u":"a","q":1,"first":"x"}`, `{"u":"b","q":2}`)
	s.Switch()
	s.pass(50 * day)
	s.Publish(0, "s", s.event("k", s.Now, `{"u":"c","q":4}`), s.event("recent", s.Now, `{"u":"c","q":8}`))
	s.pass(time.Second)

	const added = "aggregates: {q: sum(data.q), people: distinct(data.u), n: count, first: latest(data.first)}"
	s.rule(shortKept, yearly+added)
	s.restart()
	s.r.Take(s.Publish(0, "s", s.event("k", s.Now, `{"u":"a","q":16}`), s.event("new", s.Now, `{"u":"a","q":32}`)))
	for range 2 { // before it settles, and after
		s.expect(`{"q":null,"people":"3","n":"4","first":"x"}`, `{"q":"32","people":"1","n":"1","first":null}`, `{"q":"8","people":"1","n":"1","first":null}`)
		s.pass(time.Second)
	}
	if x := explain(t, s.r, "w", table(t, s.r, "w")[0]); x.Counted != 4 || !x.Matches && !x.Trimmed {
		t.Errorf("the carried window is explained as %+v", x)
	}

	// What it lacks, it still lacks after another change.
	s.rule(shortKept, yearly+"aggregates: {q: sum(data.q), n: count}")
	s.pass(365 * day)
	s.send(s.Now, `{"q":64}`)
	s.expect(`{"q":null,"n":"4"}`, `{"q":"64","n":"1"}`, `{"q":"32","n":"1"}`, `{"q":"8","n":"1"}`)
	checkStream(t, s.r, "w", map[string]int{})
	same(t, "what was emitted", each(stream(t, s.r, "window.w"), func(e emitted) string { return e.Type }), []string{"window.closed", "window.closed", "window.closed"})
	same(t, "the late", s.r.Derived(derived.Late), nil)
}

func TestEventsThatComeWhileHistoryIsReadCountOnceInACarriedWindow(t *testing.T) {
	s := newStory(t, foldtest.NewReplica)
	s.rule(shortKept, yearly+"aggregates: {n: count, d: distinct(data.u)}")
	s.every(s.Now, 0, 50_000, `{"u":%d}`)
	s.pass(50 * day)
	s.every(s.Now, 0, 20_000, `{"u":%d}`)
	s.pass(time.Second)
	for _, more := range []string{"x: count", "y: min(data.u)"} {
		s.Rules(0, shortKept+"\nwindows: {w: {stream: s, "+yearly+"aggregates: {"+more+", d: distinct(data.u), n: count}}}")
		s.Publish(0, "s", s.event("k", s.Now, `{"u":1}`), s.event("k", s.Now, `{"u":"`+more+`"}`), s.event("k", s.Now, `{"u":-1}`))
	}
	s.expectSmallSteps(time.Minute)
	// The last rule rejects the two events whose u is text.
	s.expect(`{"y":null,"d":"70001","n":"70004"}`)
}

func TestAnOpenWindowIsFrozenIfItCannotBeCarried(t *testing.T) {
	for name, c := range map[string]struct {
		replica func(testing.TB, []string) *foldtest.Replica
		next    string
	}{
		"before the switch": {foldtest.NewFirstReplica, yearly + "aggregates: {m: count}"},
		"another shape":     {foldtest.NewReplica, "tumbling: 1s, aggregates: {m: count}"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t, c.replica)
			s.rule(shortKept, "key: [data.k], "+yearly+"aggregates: {n: count}")
			data := `{"u":%d,"k":"` + strings.Repeat("k", 4000) + `"}`
			s.every(s.Now, 0, 1, data)
			s.pass(50 * day)
			// There are enough new windows within it to be discarded in several steps.
			s.every(s.Now, -time.Second, 2500, data)
			s.pass(time.Second)
			s.rule(shortKept, "key: [data.k], "+c.next)
			s.every(s.Now, 0, 1, data)
			s.pass(time.Minute)
			s.expect(`{"n":"2501"}`)
			if w := table(t, s.r, "w")[0]; !w.Frozen || w.State != wire.WindowSealed {
				t.Errorf("the window is %+v", w)
			}
			s.expectOmitted(0, 1)
		})
	}
}

func TestAWindowThatWasNeverComputedIsNotEmittedByAChange(t *testing.T) {
	s := newStory(t, foldtest.NewReplica)
	s.Rules(0, shortKept)
	s.send(s.Now, "{}")
	s.pass(50 * day)
	s.send(s.Now, "{}")
	s.rule(shortKept, yearly+"aggregates: {n: count}")
	s.rule(shortKept, yearly+"aggregates: {m: count}")
	s.expect()
	same(t, "what was emitted", s.r.Derived("window.w"), nil)
}

func TestLateChangesAtOneLogTimeAreReportedUnderTwoIDs(t *testing.T) {
	h := foldtest.NewHistory(t, 3)
	rule := func(region int, aggregate string) {
		h.Rules(region, "retention: 1h\nwindows: {w: {stream: s, tumbling: 1m, aggregates: {"+aggregate+": count}}}")
	}
	h.Rules(0, "retention: 1h")
	h.Publish(0, "s", foldtest.Event("1", "t", "k", "{}"))
	h.Advance(2 * time.Hour)
	h.Settle()
	h.Partition(2, 1)
	h.ChangeView(2)
	rule(2, "n")
	rule(2, "m")
	h.Advance(time.Second)
	h.Partition(2, 0)
	h.Exchange()
	h.Confirm()
	h.Confirm()
	r := foldtest.NewReplica(t, h.Members)
	r.Take(h.HeldBy(0)...)
	r.Drain()
	reports := stream(t, r, derived.Rejected)
	if len(reports) != 2 || !reports[0].Time.Equal(reports[1].Time) || reports[0].ID == reports[1].ID {
		t.Errorf("the reports are %s", each(reports, func(e emitted) string { return e.ID + " at " + e.Time.String() }))
	}
}
