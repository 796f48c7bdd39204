package dashboard_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"replicator/client"
	"replicator/internal/node/localmesh/meshtest"
)

const usageRules = `
windows:
  usage: {stream: usage, tumbling: 1m, out_of_order: 1ms, idle_after: 100ms, aggregates: {cost: sum(data.cost), requests: count}}
joins:
  clicks: {left: {stream: ads, key: [data.bid]}, right: {stream: clicks, key: [data.bid]}, within: 1h}
`

var noon = time.Date(2025, 1, 31, 12, 0, 0, 0, time.UTC)

func usageAt(minute int, id, key, cost string) client.Event {
	return client.Event{ID: id, Type: "llm.request", Subject: key, Time: noon.Add(time.Duration(minute) * time.Minute), Data: map[string]any{"cost": json.Number(cost)}}
}

func TestChartingAndExplainingWindows(t *testing.T) {
	t.Parallel()
	s := stage{t, meshtest.Start(t, "eu", "us")}
	b := open(t, s.URL("eu"), "#/windows")
	b.see(".empty", "No window or join rules")
	b.shoot("windows-empty")
	s.apply(usageRules, "eu", "us")
	b.click("h2 a", "usage")
	b.see(".empty", "No results yet")
	b.shoot("window-empty")

	// More keys, and more results of each, than the page shows at once.
	events := []client.Event{usageAt(44, hostile, hostile, "0.1"), usageAt(44, "large", hostile, "9007199254740993.2")}
	for k, key := range []string{hostile, "acme", "bolt", "cedar", "delta", "ember", "fjord"} {
		for minute := range 40 {
			events = append(events, usageAt(minute, fmt.Sprint(k, "-", minute), key, fmt.Sprint((minute*7+k*5)%23+10*k-8, ".25")))
		}
	}
	ahead := usageAt(0, "ahead", "acme", "12")
	ahead.Time = time.Now().Add(time.Hour)
	s.publish("us", "usage", append(events, ahead)...)
	b.until(`document.querySelectorAll(".result .bar.closed").length === 179 && document.querySelectorAll(".result .bar.open").length === 1`)
	b.seeAsText("figcaption a")
	for _, request := range b.requested("/v1/windows/") {
		if !strings.Contains(request, "limit=") {
			t.Errorf("the page asked for %s, with no limit", request)
		}
	}

	b.click(".number", "9007199254740993.3")
	b.see("dialog .notice", "2 events give 9007199254740993.3. That is the result.")
	b.see("dialog tr", "9007199254740993.2")
	b.seeAsText("dialog td a")
	b.shoot("window-explain")
	b.press(kb.Escape)
	b.miss("dialog", "")

	b.click("button", "More keys")
	b.see("figcaption a", "fjord")
	b.fill("input[type=search]", "ac")
	b.until(`[...document.querySelectorAll("figcaption a")].map((a) => a.textContent).join() === "acme"`)
	b.click("figcaption a", "acme")
	b.see("tbody tr", "2025-01-31 12:39:00 – 12:40:00")

	// The oldest bar keeps the focus while newer results would push it out.
	b.until(`(document.querySelector(".result[tabindex='0']").focus(), true)`)
	b.press(kb.Home + kb.ArrowRight + kb.ArrowLeft)
	s.Partition("eu", "us")
	s.publish("eu", "usage", usageAt(40, "unsettled", "acme", "7"), usageAt(39, "late", "acme", "100"))
	b.until(`document.querySelectorAll(".result .bar.provisional").length === 2`)
	b.see("[aria-label=Watermark] tr", "Down: holds it back")
	b.shoot("window-key")
	b.press("\r")
	b.see("dialog .facts", "2025-01-31 12:11:00")
	b.see("dialog .notice", "1 event gives 15.25")
	b.press(kb.Escape)

	b.click(".number.provisional", "104.25")
	b.click("dialog button", "Explain what has settled so far")
	b.see("dialog .notice", "You chose 104.25. That was provisional")
	b.see("dialog .explained", "4.25")
	b.press(kb.Escape)

	b.visit("#/windows/usage?aggregate=cost")
	b.see("figcaption a", "ember")
	b.shoot("window")
	b.visit("#/windows")
	b.see("[aria-label=usage]", "Held back by us")
	b.shoot("windows")

	b.visit("#/windows/usage?key=acme&aggregate=cost")
	b.click(".number.provisional", "7")
	b.see("dialog .notice", "7 is provisional")
	b.shoot("window-provisional")
	s.Heal()
	b.see("dialog .notice", "1 event gives 7. That is the result.")
	b.visit("#/windows")
	b.click("h2 a", "clicks")
	b.see(".page-head", "Joins ads with clicks within 1h")
	b.visit("#/windows/" + url.PathEscape(hostile))
	b.seeAsText("h1")
	b.see(".empty", "There is no such rule")
}
