package dashboard_test

import (
	"net/url"
	"testing"

	"replicator/client"
	"replicator/internal/node/localmesh/meshtest"
)

func TestTracingAnEvent(t *testing.T) {
	t.Parallel()
	s := stage{t, meshtest.Start(t, "eu", "us")}
	s.apply(usageRules+`
streams: {usage: {conflicts: {policy: last-writer-wins}}}
sagas: {billing: {start: {stream: usage, type: llm.request}, steps: [{name: bill, stream: bills, command: bill.send}]}}
`, "eu", "us")
	b := open(t, s.URL("eu"), "#/trace")
	b.see(".empty", "No event is chosen")
	b.shoot("trace-empty")

	s.Partition("eu", "us")
	s.publish("eu", "usage", usageAt(0, hostile, hostile, "12.50"))
	s.publish("us", "usage", usageAt(0, "rival", hostile, "1"), usageAt(0, hostile, hostile, "99"))
	b.visit("#/trace/usage/" + url.PathEscape(hostile))
	b.seeAsText("h1")
	b.seeRefreshed(".notice", "It has not settled, and waits for us")
	b.see("[aria-label='Held by'] li", "us Not confirmed")
	b.see("[aria-label=Event] pre", `"cost": 12.50`)

	s.Heal()
	b.seeRefreshed(".lineage li", "Now cost 13.5, requests 2")
	b.seeRefreshed("[aria-label='Held by'] li", "us Holds it")
	b.see("[aria-label=Origin] li", "Twin that differs")
	b.see(".lineage li", "Saga billing")
	b.seeAsText(".lineage a")
	b.shoot("trace")

	b.click(".lineage a", "usage")
	b.see("dialog .notice", "2 events give 13.5")
	b.click("dialog a", "rival")
	b.see("h1", "rival")
}

func TestTracingAJoinAndItsMatch(t *testing.T) {
	t.Parallel()
	s := stage{t, meshtest.Start(t, "eu")}
	b := open(t, s.URL("eu"), "#/flow")
	b.see(".empty", "Nothing flows yet")
	b.shoot("flow-empty")

	s.apply(usageRules, "eu")
	bid := map[string]string{"bid": "b-1"}
	s.publish("eu", "ads", client.Event{ID: "ad-1", Type: "ad.shown", Time: noon, Data: bid})
	s.publish("eu", "clicks", client.Event{ID: "click-1", Type: "ad.clicked", Time: noon, Data: bid})
	b.visit("#/trace/ads/ad-1")
	b.seeRefreshed(".lineage li", "Join clicks Matched")
	b.see(".lineage li", "With click-1")
	b.shoot("trace-join")
	b.click(".lineage a[href^='#/windows']", "clicks")
	b.see(".watermark", "")
	b.shoot("join")

	// Without its stamp, a derived event is found only among its stream's newest.
	b.click(".page-head a", "join.clicks")
	b.click(".tail a[href*='stamp=']", "Trace")
	b.see("[aria-label=Origin]", "Every region computes this event")
	b.see("[aria-label='Caused by']", "ad-1")
	b.shoot("trace-derived")
}
