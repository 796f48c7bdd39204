package windows_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"replicator/internal/base/wire"
	"replicator/internal/fold"
	"replicator/internal/fold/derived"
	"replicator/internal/fold/windows"
	"replicator/internal/test/foldtest"
)

func TestEmptyTextIsNoValueFromTheSwitchOn(t *testing.T) {
	s := newStory(t, foldtest.NewFirstReplica)
	s.rule("", "tumbling: 1h, aggregates: {c: sum(data.cost), o: sum(data.over), n: count(data.tag), d: distinct(data.tag), l: latest(data.tag)}")
	at := s.Now
	s.send(at, `{"cost":1,"over":""}`, `{"cost":2,"tag":""}`)
	s.expect(`{"c":"2","o":"0","n":"1","d":"1","l":""}`)
	s.Switch()
	s.send(at, `{"cost":4,"over":"","tag":"a"}`, `{"cost":8,"tag":""}`)
	s.restart()
	s.expect(`{"c":"14","o":"0","n":"2","d":"2","l":"a"}`)
	s.expectOmitted(1, 0)
	if x := explain(t, s.r, "w", table(t, s.r, "w")[0]); !x.Matches {
		t.Errorf("the events add up to %s", x.Sum)
	}
	s.rule("", "tumbling: 1h, aggregates: {c: sum(data.cost), o: min(data.over), d: distinct(data.tag)}")
	s.expect(`{"c":"15","o":null,"d":"1"}`)
}

func TestAClosedWindowTakesNoMoreOnceRepeatsAreForgotten(t *testing.T) {
	const settings = "retention: 400d\ndedup_window: 40d"
	for _, shape := range []string{"calendar: {unit: month}", "session: 1h"} {
		s := newStory(t, foldtest.NewFirstReplica)
		s.rule(settings, shape+", aggregates: {n: count}")
		old := s.Now.AddDate(-1, 0, 0)
		s.send(old, "{}")
		s.pass(41 * day)
		s.send(old, "{}")
		s.expect(`{"n":"2"}`)

		s.Switch()
		s.pass(time.Second)
		s.r.Take(s.Publish(0, "s", s.event("k", old, "{}")))
		s.expect(`{"n":"2"}`)
		s.pass(time.Second)
		s.send(old.AddDate(0, 1, 0), "{}")
		s.pass(39 * day)
		s.send(old.AddDate(0, 1, 0), "{}")
		s.expect(`{"n":"2"}`, `{"n":"2"}`)
		s.expectOmitted(0, 1)
		s.rule(settings, shape+", aggregates: {m: count}")
		s.expect(`{"m":"2"}`, `{"m":"2"}`)
		same(t, "the late", each(s.r.Derived(derived.Late), func(e string) string { return gjson.Get(e, "data.code").Str }), []string{"window-expired"})
	}
}

func TestARevisionHasTheHomeOfItsResult(t *testing.T) {
	s := newStory(t, foldtest.NewReplica)
	s.rule("", "tumbling: 1m, aggregates: {n: count}")
	at := s.Now
	s.send(at, "{}")
	s.pass(time.Hour)
	s.restart()
	if err := s.r.Fold.Exclusive(func(v fold.View) error {
		v.Task(windows.RuleName("w")).(*windows.Task).Members = []string{"elsewhere"}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	s.send(at, "{}")
	s.send(s.Now, "{}")
	s.pass(time.Hour)
	s.rule("", "tumbling: 1m, aggregates: {m: count}")
	homes := each(s.r.Derived("window.w"), func(e string) string { return gjson.Get(e, "homeregion").Str })
	same(t, "the homes", homes, []string{homes[0], homes[0], "elsewhere", homes[0], "elsewhere"})
}

func TestALeapSecondCountsInItsMonthFromTheSwitchOn(t *testing.T) {
	s := newStory(t, foldtest.NewFirstReplica)
	s.Rules(0, `windows:
  w: {stream: s, calendar: {unit: month}, aggregates: {n: count}}
  old: {stream: s, tumbling: 1h, where: 'time < timestamp("2017-01-01T00:00:00Z")', aggregates: {n: count}}
joins:
  j: {left: {stream: s, types: [t]}, right: {stream: s, types: [new year]}, within: 1ms}`)
	s.pass(time.Second)
	at := func(kind, written string) string {
		return strings.NewReplacer(`"t"`, `"`+kind+`"`, "0001-01-01T00:00:00Z", written).Replace(s.event("k", time.Time{}, "{}"))
	}
	expect := func(rule string, want ...string) {
		t.Helper()
		same(t, rule, each(table(t, s.r, rule), func(w wire.WindowResult) string { return w.Start.Format("Jan ") + string(w.Values) }), want)
	}
	s.Publish(0, "s", at("t", "2016-12-31T23:59:60Z"))
	s.pass(time.Second)
	expect("w", `Jan {"n":"1"}`)
	expect("old")

	s.Switch()
	s.pass(time.Second)
	s.r.Take(s.Publish(0, "s", at("t", "2016-12-31T23:59:60.5Z")))
	for range 2 { // before it settles, and after
		expect("w", `Dec {"n":"1"}`, `Jan {"n":"1"}`)
		expect("old", `Dec {"n":"1"}`)
		s.pass(time.Second)
	}
	for _, w := range table(t, s.r, "w") {
		if x := explain(t, s.r, "w", w); !x.Matches {
			t.Errorf("%s is explained by %d events", line(w), x.Found)
		}
	}
	s.Publish(0, "s", at("new year", "2017-01-01T00:00:00Z"))
	s.pass(time.Second)
	if matched := slices.DeleteFunc(stream(t, s.r, "join.j"), func(e emitted) bool { return e.Type != "join.matched" }); len(matched) != 2 {
		t.Errorf("the new year's first event has %d partners, want both leap seconds", len(matched))
	}
}
