package api_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"replicator/internal/base/wire"
	"replicator/internal/node/localmesh/meshtest"
)

func typed(id, eventType, subject string, members ...string) string {
	return strings.Replace(cloudEvent(id, append(members, fmt.Sprintf(`"subject":%q`, subject))...), `"type":"t"`, fmt.Sprintf(`"type":%q`, eventType), 1)
}

func traced(t *testing.T, base, stream, query string) wire.Trace {
	t.Helper()
	return decoded[wire.Trace](t, send(t, "GET", base+"/v1/streams/"+stream+"/trace?settled=true&"+query, ""))
}

func joined[T any](items []T, text func(T) string) string {
	var all []string
	for _, item := range items {
		all = append(all, text(item))
	}
	return strings.Join(all, "; ")
}

func linked(links []wire.TraceLink) string {
	return joined(links, func(l wire.TraceLink) string { return l.Stream + "/" + l.Type })
}

func wantText(t *testing.T, what string, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("%s: got %q, want %q", what, fmt.Sprint(got), want)
	}
}

func windowsOf(tr wire.Trace) string {
	return joined(tr.Windows, func(w wire.TraceWindow) string {
		text := w.Name + " " + w.Outcome
		if w.Start != nil {
			text += " " + w.Start.Format("15:04")
		}
		if w.Result != nil {
			n, _ := w.Result.Values.Get("n")
			text += " n=" + n
		}
		return text
	})
}

func TestTraceOfTwinsAndConflictsAcrossACut(t *testing.T) {
	t.Parallel()
	m := meshtest.Start(t, "a", "b")
	a, b := m.URL("a"), m.URL("b")
	decoded[any](t, send(t, "PUT", a+"/v1/rules", `
streams: {s: {conflicts: {policy: last-writer-wins, compensate: {t: undo}}}, m: {conflicts: {policy: manual}}}
windows: {w: {stream: u, tumbling: 1h, aggregates: {n: sum(data)}}}`))
	m.Partition("a", "b")
	at := `"time":"2025-01-01T10:30:00Z"`
	publish(t, feedOf(a, "u"), cloudEvent("same", at, `"data":1`), cloudEvent("unlike", at, `"data":10`))
	publish(t, feedOf(a, "s"), keyWrite("loser", "k", "1"))
	publish(t, feedOf(a, "m"), keyWrite("x", "k", "1"))
	publish(t, feedOf(b, "u"), cloudEvent("same", at, `"data": 1`), cloudEvent("unlike", at, `"data":500`))
	publish(t, feedOf(b, "s"), keyWrite("winner", "k", "2"))
	after := "&after=" + publish(t, feedOf(b, "m"), keyWrite("y", "k", "2")).Cursor

	interrupt := traced(t, a, "u", "id=unlike")
	wantText(t, "while cut", fmt.Sprint(interrupt.Settled, interrupt.WaitingFor, interrupt.Regions, len(interrupt.Copies), " ", windowsOf(interrupt)), "false [b] [{a true false} {b false false}] 1 w pending 10:00")
	wantProblem(t, send(t, "GET", a+"/v1/streams/s/trace?id=winner", ""), 404, "has yet to arrive")
	m.Heal()

	copies := func(tr wire.Trace) string {
		return joined(tr.Copies, func(c wire.TraceCopy) string { return fmt.Sprint(c.Origin, " ", c.Counts, c.Differs, c.Event != nil) })
	}
	for _, base := range []string{a, b} {
		unlike := traced(t, base, "u", "id=unlike"+after)
		wantText(t, "healed", fmt.Sprint(unlike.Settled, unlike.WaitingFor, unlike.Regions, " ", windowsOf(unlike)), "true [] [{a true false} {b true false}] w counted 10:00 n=11")
		wantText(t, "unlike twins", copies(unlike), "a true false false; b false true true")
		wantText(t, "like twins", copies(traced(t, base, "u", "id=same&source=/test")), "a true false false; b false false false")
	}

	outcome := func(stream, id string) string {
		return joined(traced(t, a, stream, "id="+id+after).Conflicts, func(c wire.TraceConflict) string {
			return fmt.Sprint(c.Outcome, " ", c.Reason, " ", joined(c.Others, func(l wire.TraceLink) string { return l.ID }), " ", c.Compensation != nil)
		})
	}
	wantText(t, "loser", outcome("s", "loser"), "lost last-writer-wins winner true")
	wantText(t, "winner", outcome("s", "winner"), "won last-writer-wins loser false")
	wantText(t, "open", outcome("m", "x"), "open  y false")
	id := traced(t, a, "m", "id=x").Conflicts[0].ID
	after = "&after=" + decoded[wire.Resolved](t, send(t, "POST", a+"/v1/conflicts/"+id+"/resolution", `{"choose":"x"}`, "Content-Type", "application/json")).Cursor
	wantText(t, "chosen", outcome("m", "x"), "won resolution y false")
	wantText(t, "not chosen", outcome("m", "y"), "lost resolution x false")

	undo := traced(t, a, "s", "id=loser").Conflicts[0].Compensation
	publish(t, feedOf(a, "mail"), typed("sorry", "mailed", "k", `"causationid":"`+undo.ID+`"`))
	for _, query := range []string{"", "&stamp=" + undo.Stamp.Format(time.RFC3339Nano)} {
		got := traced(t, a, undo.Stream, "id="+undo.ID+query)
		wantText(t, "the compensation", fmt.Sprint(got.Derived, " ", got.Causes[0].ID, " ", linked(got.Effects)), "true loser mail/mailed")
	}
	wantText(t, "its answer", linked(traced(t, a, "mail", "id=sorry").Causes), "sys.compensations/undo")
}

func TestTraceClaimsOnlyTheWindowsThatCountedAnEvent(t *testing.T) {
	t.Parallel()
	a := meshtest.Start(t, "a").URL("a")
	const rules = `windows:
  slide: {stream: s, types: [t], sliding: {size: 2h, slide: 1h}, out_of_order: 0s, lateness: %s, aggregates: {n: sum(data)}}
  visit: {stream: s, types: [t], session: 20m, out_of_order: 0s, lateness: %[1]s, aggregates: {n: sum(data)}}`
	decoded[any](t, send(t, "PUT", a+"/v1/rules", fmt.Sprintf(rules, "1m")))
	put := func(id, clock, data string) string {
		return typed(id, "t", "k", `"time":"2025-01-01T`+clock+`:00Z"`, `"data":`+data)
	}
	publish(t, feedOf(a, "s"), put("early", "10:10", "1"), put("next", "10:25", "2"), put("bad", "10:11", `"many"`), typed("other", "u", "k"))
	publish(t, feedOf(a, "s"), put("clock", "11:30", "4"))
	after := "&after=" + publish(t, feedOf(a, "s"), put("late", "10:15", "100"), put("beside", "11:31", "8")).Cursor
	for id, want := range map[string]string{
		"early":  "slide counted 09:00 n=3; slide counted 10:00 n=115; visit counted 10:10 n=3",
		"late":   "slide late 09:00; slide counted 10:00 n=115; visit late",
		"beside": "slide counted 10:00 n=115; slide counted 11:00 n=12; visit counted 11:30 n=12",
		"bad":    "slide rejected; visit rejected",
		"other":  "slide filtered; visit filtered",
	} {
		wantText(t, id, windowsOf(traced(t, a, "s", "id="+id+after)), want)
	}
	wantText(t, "reports", linked(traced(t, a, "s", "id=late").Effects), "sys.late/event.late; sys.late/event.late")

	// sys.late still has the event, but the rule now counts it.
	decoded[any](t, send(t, "PUT", a+"/v1/rules", fmt.Sprintf(rules, "1d")))
	meshtest.Eventually(t, func() error {
		if got := windowsOf(traced(t, a, "s", "id=late")); got != "slide counted 09:00 n=103; slide counted 10:00 n=115; visit counted 10:10 n=103" {
			return fmt.Errorf("with a longer lateness: %s", got)
		}
		return nil
	})
}

func TestTraceOfJoins(t *testing.T) {
	t.Parallel()
	a := meshtest.Start(t, "a").URL("a")
	decoded[any](t, send(t, "PUT", a+"/v1/rules", `joins: {j: {left: {stream: s, types: [shown], key: [subject]}, right: {stream: c, key: [subject]}, within: 1m, out_of_order: 0s}}`))
	at := func(clock string) string { return `"time":"2025-01-01T` + clock + `:00Z"` }
	publish(t, feedOf(a, "s"), typed("ad", "shown", "1", at("10:00")), typed("lone", "shown", "2", at("10:00")), typed("other", "u", "1"))
	publish(t, feedOf(a, "c"), typed("click", "clicked", "1", at("10:01")))
	publish(t, feedOf(a, "s"), typed("fresh", "shown", "3", at("11:00")))
	after := "&after=" + publish(t, feedOf(a, "idle"), cloudEvent("0")).Cursor
	for id, want := range map[string]string{"ad": "left matched c/clicked", "lone": "left unmatched ", "fresh": "left waiting ", "other": "left filtered "} {
		wantText(t, id, joined(traced(t, a, "s", "id="+id+after).Joins, func(j wire.TraceJoin) string { return j.Side + " " + j.Outcome + " " + linked(j.Partners) }), want)
	}
	match := traced(t, a, "c", "id=click").Effects[0]
	wantText(t, "the match", linked(traced(t, a, match.Stream, "id="+match.ID).Causes), "s/shown; c/clicked")
}

func TestTraceOfASaga(t *testing.T) {
	t.Parallel()
	a := meshtest.Start(t, "a").URL("a")
	decoded[any](t, send(t, "PUT", a+"/v1/rules", `sagas: {buy: {start: {stream: s, type: placed}, abort_on: [cancelled], steps: [
  {name: pay, stream: p, command: charge, compensation: refund, timeout: 1h}, {name: ship, stream: q, command: send, timeout: 1h}]}}`))
	commandIn := func(stream string) string {
		return strings.Trim(string(read(t, feedOf(a, stream)+"?wait=30s").Events[0]["id"]), `"`)
	}
	publish(t, feedOf(a, "s"), typed("order", "placed", "7"), typed("again", "placed", "7"), typed("aside", "noted", "7"))
	charge := commandIn("p")
	publish(t, feedOf(a, "p"), strings.Replace(cloudEvent("paid", `"causationid":"`+charge+`"`), `"type":"t"`, `"type":"charge.done"`, 1))
	commandIn("q")
	role := func(stream, id string) string {
		return joined(traced(t, a, stream, "id="+id).Sagas, func(s wire.TraceSaga) string { return s.Saga + " " + s.ID + " " + s.Role + " " + s.Step })
	}
	order, paid, command := traced(t, a, "s", "id=order"), traced(t, a, "p", "id=paid"), traced(t, a, "p", "id="+strings.ToUpper(charge))
	wantText(t, "the start's effects", linked(order.Effects), "saga.buy/saga.running; p/charge")
	wantText(t, "the command", linked(command.Causes)+" > "+linked(command.Effects), "s/placed > p/charge.done")
	wantText(t, "the answer", linked(paid.Causes)+" > "+linked(paid.Effects), "p/charge > saga.buy/saga.running; q/send")
	publish(t, feedOf(a, "s"), typed("stop", "cancelled", "7"))
	for want, got := range map[string]string{
		"buy 7 started ": role("s", "order"), "buy 7 ignored ": role("s", "again"), "": role("s", "aside"), "buy 7 aborted ": role("s", "stop"),
		"buy 7 commanded pay": role("p", charge), "buy 7 answered pay": role("p", "paid"), "buy 7 decided pay": role("saga.buy", order.Effects[0].ID),
	} {
		wantText(t, "role", got, want)
	}
}

func TestTraceSaysWhenAnIDIsNotEnough(t *testing.T) {
	t.Parallel()
	a := meshtest.Start(t, "a").URL("a")
	const id = `a/b?c "<d>`
	publish(t, feedOf(a, "s"), cloudEvent(id), strings.Replace(cloudEvent(id), "/test", "/shop", 1))
	path := a + "/v1/streams/s/trace?id=" + url.QueryEscape(id)
	wantProblem(t, send(t, "GET", path, ""), 409, `["/shop" "/test"]`)
	wantText(t, "source", traced(t, a, "s", "source=/shop&id="+url.QueryEscape(id)).Source, "/shop")
	wantProblem(t, send(t, "GET", path+"&source=/none", ""), 404, `from the source "/none"`)
	wantProblem(t, send(t, "GET", a+"/v1/streams/s/trace", ""), 400, "`id`")
	wantProblem(t, send(t, "GET", a+"/v1/streams/sys.late/trace?id=1&stamp=9999-01-01T00:00:00Z", ""), 400, "`stamp`")
}

func TestATraceHidesWhatALimitedTokenMayNotSee(t *testing.T) {
	t.Parallel()
	m, _ := startGuarded(t, "a")
	a := m.URL("a")
	decoded[any](t, as(t, "admin", "PUT", a+"/v1/rules", crossingRules))
	post := func(stream, e string) string {
		return decoded[wire.Receipt](t, send(t, "POST", feedOf(a, stream), e, "Content-Type", ndjson, "Authorization", "Bearer admin")).Cursor
	}
	post("elsewhere", typed("before", "secret", "other"))
	post("mine", typed("1", "t", "k", `"causationid":"before"`))
	path := a + "/v1/streams/mine/trace?id=1&settled=true&after=" + post("elsewhere", typed("2", "secret", "k", `"causationid":"1"`))
	all := decoded[wire.Trace](t, as(t, "read", "GET", path, ""))
	if len(all.Joins) != 1 || len(all.Effects) < 2 || linked(all.Causes) != "elsewhere/secret" {
		t.Errorf("without a limit: %+v", all)
	}
	part := as(t, "mine", "GET", path, "")
	for _, hidden := range []string{"elsewhere", "secret", "both", "far"} {
		if strings.Contains(part.body, hidden) {
			t.Errorf("%q is in %s", hidden, part.body)
		}
	}
	wantText(t, "its own window", decoded[wire.Trace](t, part).Windows[0].Outcome, "counted")
}
