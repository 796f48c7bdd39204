package dashboard_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"replicator/client"
	"replicator/internal/node/localmesh/meshtest"
)

func TestAnEventFullOfMarkupIsPlainText(t *testing.T) {
	t.Parallel()
	m := meshtest.Start(t, "eu")
	b := open(t, m.URL("eu"), "#/streams/notes")
	b.see(".tail", "No stream has this name")
	b.shoot("tail-empty")

	const markup = `<img src=x onerror=console.error(1)><script>console.error(2)</script>&amp;/?#%`
	event := fmt.Appendf(nil, `{"specversion":"1.0","id":%[1]q,"source":%[1]q,"type":%[1]q,"subject":%[1]q,"data":{"n":9007199254740993,"total":12.50,%[1]q:%[1]q}}`, markup)
	if _, err := clientOf(t, m.URL("eu")).Publish(t.Context(), "notes", []json.RawMessage{event}); err != nil {
		t.Fatal(err)
	}
	b.see(".tail .subject", markup)
	b.click(".tail .when", "")
	for _, want := range []string{`"id": "` + markup, `"n": 9007199254740993`, `"total": 12.50`} {
		b.see(".tail pre", want)
	}
	if n := b.count("main img, main script"); n > 0 {
		t.Errorf("the event made %d elements", n)
	}
	b.shoot("tail-markup")
	b.click(".tail a", "Trace")
	b.see(`[data-page="trace"] h1`, markup)
}

func TestTheTailFollowsPausesAndSearchesByKeyboard(t *testing.T) {
	t.Parallel()
	m := meshtest.Start(t, "eu")
	c := clientOf(t, m.URL("eu"))
	if _, err := c.ApplyRules(t.Context(), []byte("streams:\n  orders: {freshness: 1s}\n"), client.ApplyOptions{}); err != nil {
		t.Fatal(err)
	}
	if err := c.SetConsumer(t.Context(), "orders", client.Query{Consumer: "billing"}, placeOrders(t, c, "orders", 0, 1).Cursor); err != nil {
		t.Fatal(err)
	}
	if _, err := c.SetGroup(t.Context(), client.GroupRef{Stream: "orders", Name: "packers"}, client.GroupSettings{Types: []string{"<b>rush"}}); err != nil {
		t.Fatal(err)
	}
	placeOrders(t, c, "orders", 1, 40)
	b := open(t, m.URL("eu"), "")
	b.see("h1", "orders is stale")
	tabTo := func(text string) {
		t.Helper()
		for range 20 {
			b.press("\t")
			if eval[bool](b, `document.activeElement !== document.body && document.activeElement.innerText.includes(%s)`, text) {
				return
			}
		}
		t.Fatalf("Tab does not reach %q", text)
	}
	awaitUpdate := func() {
		t.Helper()
		b.until(`document.querySelector(".facts dd").innerText !== %s`, eval[string](b, `document.querySelector(".facts dd").innerText`))
	}
	tabTo("Streams")
	b.press("\r")
	b.see("td a", "orders")
	tabTo("orders")
	b.press("\r")
	b.see(".tail li:first-child", "o-39")
	b.see(".queues tr", "Consumer billing")
	b.see(".queues tr", "Group packers in eu")
	b.see(".queues tr", "types=<b>rush")
	b.shoot("tail-busy")

	tabTo("Pause")
	b.press("\r")
	b.see(".tail-state", "Paused")
	placeOrders(t, c, "orders", 40, 41)
	eval[any](b, `(getSelection().selectAllChildren(document.querySelector(".queues strong")), scrollTo(0, 120), true)`)
	awaitUpdate()
	if got := eval[string](b, `[document.activeElement.innerText, getSelection(), scrollY, document.querySelector(".tail .subject").innerText].join()`); got != "Resume,Settling,120,o-39" {
		t.Errorf("after an update, the focus, selection, scroll and first event are %q", got)
	}
	b.press("\r")
	b.see(".tail li:first-child", "o-40")
	placeOrders(t, c, "orders", 41, 42)
	b.see(".tail li:first-child", "o-41")

	// Unlike a keyboard, the driver types the slash although the page has prevented that.
	b.press("/\b" + `"O-3"`)
	b.see(".tail li:only-child", "o-3")
	b.press("\t")
	b.see(".tail-state", "Held while you read")
	b.press(" ")
	b.see(".tail pre", `"subject": "o-3"`)
}

func TestAThousandStreamsArePagedAndFiltered(t *testing.T) {
	t.Parallel()
	m := meshtest.Start(t, "eu")
	b := open(t, m.URL("eu"), "#/streams")
	b.see("main", "No streams yet")
	b.shoot("streams-empty")

	c := clientOf(t, m.URL("eu"))
	var publishers sync.WaitGroup
	for first := range 20 {
		publishers.Go(func() {
			for i := first; i < 1000; i += 20 {
				event := fmt.Appendf(nil, `{"specversion":"1.0","id":"%d","source":"/shop","type":"visit"}`, i)
				if _, err := c.Publish(t.Context(), fmt.Sprintf("tenant-%03d", i), []json.RawMessage{event}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	publishers.Wait()
	b.see("tr:last-child", "tenant-049")
	b.shoot("streams-busy")
	if n := b.count("*"); n > 1000 {
		t.Errorf("the page has %d elements", n)
	}
	b.click("button", "Next")
	b.see("tr:first-child", "tenant-050")
	b.fill("input[type=search]", "Tenant-99")
	b.see("tr:first-child", "tenant-990")
	if n := b.count("tbody tr"); n != 10 {
		t.Errorf("the filter leaves %d rows, want 10", n)
	}
	for _, call := range b.requested("/v1/") {
		if call != "/v1/status" && call != "/v1/caller" && (!strings.HasPrefix(call, "/v1/streams?") || !strings.Contains(call, "limit=50")) {
			t.Errorf("the list called %s, which is not one page of streams", call)
		}
	}
}

func TestAHiddenPageAsksForNothing(t *testing.T) {
	t.Parallel()
	b := open(t, meshtest.Start(t, "eu").URL("eu"), "")
	// A headless browser hides no tab. Timers fire in order, so the poll's is past when the test's comes.
	got := eval[[]int](b, `import("./assets/poll.js").then(async ({poll}) => {
		let runs = 0;
		const stop = new AbortController();
		const afterTimers = async () => { await 0; await 0; await new Promise((go) => setTimeout(go, 20)); return runs; };
		const hide = (hidden) => {
			Object.defineProperty(document, "hidden", {value: hidden, configurable: true});
			document.dispatchEvent(new Event("visibilitychange"));
		};
		poll(stop.signal, async () => { runs++; }, 1);
		hide(true);
		const whileHidden = await afterTimers();
		hide(false);
		stop.abort();
		return [whileHidden, await afterTimers()];
	})`)
	if fmt.Sprint(got) != "[1 2]" {
		t.Errorf("runs until it was shown again, and until it was stopped: %v, want [1 2]", got)
	}
}
