package dashboard_test

import (
	"sync/atomic"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/base/alarm"
	"replicator/internal/base/wire"
	"replicator/internal/node/localmesh/meshtest"
)

const outageRules = `
suspend_after: 2s
streams:
  usage: {conflicts: {policy: last-writer-wins}}
windows:
  prompt: {stream: usage, tumbling: 1s, out_of_order: 0s, idle_after: 1s, wait_for: present, aggregates: {n: count}}
  whole: {stream: usage, tumbling: 1s, out_of_order: 0s, idle_after: 1s, aggregates: {n: count}}
`

func TestAnAbsenceAndWhatItsLateEventsChanged(t *testing.T) {
	t.Parallel()
	s := stage{t, meshtest.Start(t, "eu", "sa", "us")}
	b := open(t, s.URL("eu"), "")
	b.see("h1", "Everything is up to date")
	b.miss("[aria-label=Outages]", "")
	s.apply(outageRules, "eu", "sa", "us")

	s.Partition("eu", "us")
	s.Isolate("sa")
	now := time.Now()
	for _, region := range []string{"eu", "us", "sa"} {
		s.publish(region, "usage", client.Event{ID: "of-" + region, Type: "t", Subject: "acme", Time: now, Data: region})
	}
	s.Mend("eu", "us")
	const absence = "[data-absence=sa]"
	b.see("h1", "sa is away")
	b.see("[data-region=sa] .badge", "Away")
	b.see(absence+" .badge", "Away")
	b.see("[aria-label=Outages] footer", "eu and us")
	b.see("[aria-label=Outages] footer code", "ack=all")
	b.shoot("overview-away")

	b.visit("#/windows")
	b.see("[aria-label=whole] .badge.warn", "Away")
	b.see("[aria-label=prompt] .badge.idle", "Away")
	b.visit("#/trace/usage/of-eu")
	b.see(`[aria-label="Held by"] li`, "sa Away")
	b.visit("#/conflicts?state=resolved")
	b.click("td a", "acme")
	b.see(`[aria-label="The key now"] .missing`, "sa")
	b.visit("#/windows/whole")
	b.see(".notice", "This rule waits")
	b.see("figcaption .standing", "Open Missing sa")
	b.visit("#/windows/prompt")
	b.see(".notice", "This rule goes on")
	b.see("figcaption .standing", "Closed Missing sa")
	b.shoot("window-missing")

	s.Heal()
	b.see("figcaption .number", "3")
	b.miss(".missing", "")
	b.visit("#/trace/usage/of-sa")
	b.see(".badge", "Settled late")
	b.visit("#/")
	b.see(absence+" .badge", "Back")
	b.see(absence, "Late events 1 Keys changed 1 Results changed 1")
	b.miss("[aria-label=Outages] footer", "")
	b.shoot("overview-back")
}

func TestAnAbsenceHidesNoWorseTrouble(t *testing.T) {
	t.Parallel()
	away := func(change func(*wire.Status)) *wire.Status {
		return statusOfSixteen(func(s *wire.Status) {
			s.Away, s.Peers[3].State = []string{"region-03"}, wire.PeerDown
			s.Absences = []wire.Absence{{Region: "region-03", Since: time.Now(), Held: true}}
			change(s)
		})
	}
	var status atomic.Pointer[wire.Status]
	status.Store(away(func(s *wire.Status) { s.Limited = true }))
	b := open(t, serveStatus(t, &status), "")
	b.see("[data-absence] .badge", "Suspended by hand")
	b.miss("[data-absence]", "Late events")

	stale := wire.Queue{Kind: wire.QueueConsumer, Stream: "orders", Name: "billing", TimeInQueueSeconds: 120, TargetSeconds: 60, BreachRatio: new(2.0)}
	for name, c := range map[string]struct {
		change func(*wire.Status)
		tone   string
	}{
		"the others settle":     {func(*wire.Status) {}, "warn"},
		"a second link is down": {func(s *wire.Status) { s.Peers[4].State = wire.PeerDown }, "bad"},
		"nothing settles":       {func(s *wire.Status) { s.Alarms = []wire.Alarm{{Code: string(alarm.NotSettling)}} }, "bad"},
		"a consumer is stale":   {func(s *wire.Status) { s.Peers[3].State, s.Behind = wire.PeerUp, []wire.Queue{stale} }, "bad"},
	} {
		if got := eval[string](b, `import("./assets/pages/verdict.js").then((m) => m.verdictOf(%s).tone)`, away(c.change)); got != c.tone {
			t.Errorf("when %s, the headline is %s, want %s", name, got, c.tone)
		}
	}
}
