package windows_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"replicator/internal/base/wire"
	"replicator/internal/fold/derived"
	"replicator/internal/test/foldtest"
)

const tokens = `aggregates: {tokens: 'sum(data.input + coalesce(data.output, 0))', big: {of: count, where: data.input > 1000}, top: max(data.top)}`

func withPrice(price string) string {
	return tokens + `, outputs: {due: 'round(graduated(tokens, [[1000, 0], [null, ` + price + `]]), 2)', each: due / big, twice: top * 2}`
}

func TestOutputsFollowTheAggregatesInEveryRead(t *testing.T) {
	s := newStory(t, foldtest.NewReplica)
	s.rule("", "tumbling: 1m, "+withPrice("0.0025"))
	at := s.Now
	s.send(at, `{"input":400,"output":"100"}`)
	// No event is big, and none has a top.
	s.expect(`{"tokens":"500","big":"0","top":null,"due":"0","each":null,"twice":null}`)

	s.r.Take(s.Publish(0, "s", s.event("k", at, `{"input":1502,"top":4}`)))
	const both = `{"tokens":"2002","big":"1","top":"4","due":"2.51","each":"2.51","twice":"8"}`
	s.expect(both)
	s.pass(2 * time.Minute)
	s.restart()
	s.expect(both)
	if x := explain(t, s.r, "w", table(t, s.r, "w")[0]); !x.Matches || string(x.Sum) != both {
		t.Errorf("it is explained as %+v", x)
	}

	s.send(at, `{"input":2000}`)
	const revised = `{"tokens":"4002","big":"2","top":"4","due":"7.51","each":"3.755","twice":"8"}`
	s.expectEmitted(both+" was ", revised+" was "+both)
	checkStream(t, s.r, "w", map[string]int{})
}

// expectEmitted compares each result in the rule's stream, and the one that it revises.
func (s *story) expectEmitted(want ...string) {
	s.t.Helper()
	same(s.t, "what was emitted", each(s.r.Derived("window.w"), func(text string) string {
		var e struct {
			Data struct{ Values, Previous json.RawMessage }
		}
		if err := json.Unmarshal([]byte(text), &e); err != nil {
			s.t.Fatal(err)
		}
		return fmt.Sprintf("%s was %s", e.Data.Values, e.Data.Previous)
	}), want)
}

func TestAChangedPriceRevisesAResultFromWhatTheOldOneGave(t *testing.T) {
	s := newStory(t, foldtest.NewReplica)
	s.rule("", "tumbling: 1m, "+withPrice("0.001"))
	s.send(s.Now, `{"input":3000}`)
	s.pass(2 * time.Minute)
	// The fold stops and starts at every step, so it must find the old formulas in its store.
	s.Rules(0, "windows: {w: {stream: s, out_of_order: 1s, idle_after: 1s, tumbling: 1m, "+withPrice("0.002")+"}}")
	s.Advance(time.Second)
	s.Settle()
	for s.r.Take(s.Batches...); s.r.Step(); s.r.Take(s.Batches...) {
		s.r.Checkpoint()
		s.r.Crash(s.rng)
	}
	s.pass(time.Second)
	const values = `{"tokens":"3000","big":"1","top":null,"due":"%d","each":"%[1]d","twice":null}`
	s.expectEmitted(fmt.Sprintf(values, 2)+" was ", fmt.Sprintf(values, 4)+" was "+fmt.Sprintf(values, 2))
}

func TestAnOpenWindowThatIsCarriedTakesTheNewPriceAndAFrozenOneKeepsTheOld(t *testing.T) {
	s := newStory(t, foldtest.NewReplica)
	s.rule(shortKept, yearly+withPrice("0.001"))
	s.send(s.Now.AddDate(-1, 0, 0), `{"input":2000}`)
	s.send(s.Now, `{"input":3000}`)
	s.pass(50 * day)
	s.rule(shortKept, yearly+withPrice("0.002"))
	s.restart()
	s.expect(`{"tokens":"2000","big":"1","top":null,"due":"1","each":"1","twice":null}`, `{"tokens":"3000","big":"1","top":null,"due":"4","each":"4","twice":null}`)
}

func TestAnEventThatAFormulaFailsOnCountsInNoValue(t *testing.T) {
	s := newStory(t, foldtest.NewReplica)
	s.rule("", "tumbling: 1m, time: data.at, aggregates: {n: count, rate: sum(data.a / data.b), big: {of: count, where: data.c > 1}}")
	at := fmt.Sprintf(`"at":%q`, s.Now.Format(time.RFC3339))
	s.send(s.Now, `{"a":1,"b":4,"c":2,`+at+`}`, `{"a":1,"b":0,"c":2,`+at+`}`, `{"b":1,"c":2,`+at+`}`, `{"a":1,"b":1,`+at+`}`, `{"a":1,"b":1,"c":2}`)
	s.expect(`{"n":"1","rate":"0.25","big":"1"}`)
	s.expectOmitted(4, 0)
	codes := each(s.r.Derived(derived.Rejected), func(text string) string {
		var e struct{ Data struct{ Code string } }
		_ = json.Unmarshal([]byte(text), &e)
		return e.Data.Code
	})
	same(t, "the codes", codes, []string{"division-by-zero", "absent-operand", "expression-needs-order", "expression-needs-time"})
}

func TestARulesOwnTimeChoosesTheWindow(t *testing.T) {
	s := newStory(t, foldtest.NewReplica)
	s.rule("", `calendar: {unit: month, day: 17, zone: America/Sao_Paulo}, time: 'coalesce(data.ended, time)', aggregates: {n: count}`)
	s.send(s.Now, `{"ended":"2025-12-16T23:59:59-03:00"}`, `{"ended":"2025-12-17T03:00:00Z"}`, `{}`)
	got := each(table(t, s.r, "w"), func(w wire.WindowResult) string { return fmt.Sprintf("%s %s", w.Start.Format(time.RFC3339), w.Values) })
	same(t, "the windows", got, []string{`2025-11-17T03:00:00Z {"n":"1"}`, `2025-12-17T03:00:00Z {"n":"2"}`})
}
