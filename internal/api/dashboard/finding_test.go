package dashboard_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/node/localmesh/meshtest"
)

func TestAnIDIsFoundFirstAmongManyEvents(t *testing.T) {
	t.Parallel()
	m := meshtest.Start(t, "eu")
	c := clientOf(t, m.URL("eu"))
	// More than one call walks, so only the index can find the id.
	for i := 0; i < 300_000; i += 10_000 {
		placeOrders(t, c, "orders", i, i+10_000)
	}
	b := open(t, m.URL("eu"), "#/streams/orders")
	b.fill("input[type=search]", "1042")
	b.see(".exact", "The first event has exactly the id “1042”")
	b.until(`document.querySelector(".tail li .subject").textContent === "o-1042"`)
	b.see(".tail li:nth-child(2)", "o-29")
	b.shoot("tail-exact")

	b.click("button", "Older")
	b.miss(".exact", "")
	b.see(".pager", "Page 2")
	first := eval[string](b, `document.querySelector(".tail li .subject").textContent`)
	b.click(".tail a", "Trace")
	b.see("[data-page=trace] .facts", first)
	eval[bool](b, `(history.back(), true)`)
	b.see(".pager", "Page 2")
	b.see(".tail li:first-child", first)

	shared := open(t, m.URL("eu"), eval[string](b, `location.hash`))
	shared.see(".tail li:first-child", first)
	shared.click("button", "Newer")
	shared.see(".tail li:first-child", "o-1042")
}

func TestAnIDThatArrivesDuringASearchComesFirst(t *testing.T) {
	t.Parallel()
	s := stage{t, meshtest.Start(t, "eu")}
	s.publish("eu", "orders", client.Event{Type: "order.noted", ID: "a"})
	b := open(t, s.URL("eu"), "#/streams/orders")
	b.fill("input[type=search]", hostile)
	b.seeAsText(".empty")
	b.reload()
	b.seeAsText(".empty")
	s.publish("eu", "orders", client.Event{Type: "order.placed", ID: hostile}, client.Event{Type: "order.noted", ID: hostile + "x"})
	b.seeAsText(".exact")
	b.see(".tail li:first-child", "order.placed")
	b.click(".tail a", "Trace")
	b.seeAsText("[data-page=trace] h1")
}

func TestASagaIsFoundByItsID(t *testing.T) {
	t.Parallel()
	s := stage{t, meshtest.Start(t, "eu")}
	s.apply(`
sagas:
  checkout: {start: {stream: orders, type: order.placed}, steps: [{name: pay, stream: work, command: payment.charge, timeout: 1h}]}
  review: {start: {stream: orders, type: order.placed}, steps: [{name: ask, stream: work, command: review.ask, timeout: 1h}]}
`, "eu")
	placeOrders(t, s.in("eu"), "orders", 0, 100)
	s.publish("eu", "orders", client.Event{Type: "order.placed", Subject: hostile})
	b := open(t, s.URL("eu"), "#/sagas")
	b.fill("input[type=search]", "o-97")
	const listed = `[...document.querySelectorAll("tbody td:first-child a")].map((a) => a.textContent).join(" ") === %s`
	b.until(listed, "o-97 checkout o-97 review")
	b.shoot("sagas-search")
	b.click("nav a", "Running")
	b.see("nav [aria-current=true]", "Running")
	b.click("td a", "o-97")
	b.see("h1", "o-97")
	eval[bool](b, `(history.back(), true)`)
	b.until(listed, "o-97 checkout o-97 review")
	b.fill("input[type=search]", hostile+"x")
	b.seeAsText(".empty")
	b.visit("#/sagas/../status")
	b.see(".problem", "A browser cannot ask for the name")

	for name, want := range map[string]int{"": 22, "review": 11} {
		var found []string
		for q, more := (client.SagasQuery{Name: name, Prefix: "o-9", Limit: 1}), true; more; more = q.Page != "" {
			page, err := s.in("eu").Sagas(t.Context(), q)
			if err != nil {
				t.Fatal(err)
			}
			for _, instance := range page.Sagas {
				found = append(found, instance.Saga+" "+instance.ID)
			}
			q.Page = page.Next
		}
		if len(found) != want || !slices.IsSorted(found) || len(slices.Compact(found)) != want {
			t.Errorf("in pages of one, the sagas %q have %v, want %d in order", name, found, want)
		}
	}
}

func TestAWindowIsFoundByItsDate(t *testing.T) {
	t.Parallel()
	s := stage{t, meshtest.Start(t, "eu")}
	s.apply("windows: {usage: {stream: usage, tumbling: 1h, out_of_order: 1ms, idle_after: 100ms, aggregates: {cost: sum(data.cost)}}}", "eu")
	var events []client.Event
	for hour := range 25 * 24 {
		events = append(events, usageAt(60*hour, fmt.Sprint(hour), "acme", fmt.Sprint(hour)))
	}
	s.publish("eu", "usage", events...)
	b := open(t, s.URL("eu"), "#/windows/usage?key=acme")
	b.see("tbody tr:first-child", noon.Add(599*time.Hour).Format(time.DateTime))
	b.see(".caveat", "A closed result can still change")
	choose := func(kind, value string) {
		t.Helper()
		eval[bool](b, `((e) => (e.value = %s, e.dispatchEvent(new Event("change"))))(document.querySelector(%s))`, value, "input[type="+kind+"]")
	}
	choose("date", "2025-02-02")
	b.see("tbody tr:first-child", "2025-02-02 23:00:00")
	choose("time", "14:00")
	b.see("tbody tr:first-child", "2025-02-02 14:00:00")
	b.shoot("window-date")
	b.click("button", "Older")
	b.see("tbody tr:first-child", "2025-02-01 08:00:00")
	b.click("a", "All keys")
	b.see("figcaption a", "acme")
	eval[bool](b, `(history.back(), true)`)
	b.see("tbody tr:first-child", "2025-02-01 08:00:00")
	b.click("button", "Newer")
	b.see("tbody tr:first-child", "2025-02-02 14:00:00")
	choose("date", "2024-01-01")
	b.see(".empty", "No result starts by then")
	choose("date", "9998-12-31")
	b.see("tbody tr:first-child", noon.Add(599*time.Hour).Format(time.DateTime))
}

func TestBackReturnsToAnExplanationAndItsPage(t *testing.T) {
	t.Parallel()
	s := stage{t, meshtest.Start(t, "eu")}
	s.apply("windows: {usage: {stream: usage, tumbling: 1h, out_of_order: 1ms, idle_after: 100ms, aggregates: {cost: sum(data.cost)}}}", "eu")
	var events []client.Event
	for i := range 25 {
		events = append(events, usageAt(0, fmt.Sprint("call-", i), hostile, "2"))
	}
	s.publish("eu", "usage", events...)
	b := open(t, s.URL("eu"), "#/windows/usage")
	b.see("figcaption", "Closed")
	b.click(".number", "50")
	b.see("dialog", "A closed result can still change")
	b.click("dialog button", "Next")
	b.click("dialog td a", "call-24")
	b.see("[data-page=trace] h1", "call-24")
	eval[bool](b, `(history.back(), true)`)
	b.see("dialog td a", "call-24")
	b.seeAsText("dialog .facts")

	b.click("dialog button", "Close")
	b.until(`location.hash === "#/windows/usage"`)
	b.click(".number", "50")
	b.see("dialog td a", "call-0")
}
