package scenario

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/brokers"
	"replicator/internal/brokers/brokertest"
	"replicator/internal/config"
	"replicator/internal/node"
)

func TestAnAwayRegionTakesWritesServesReadsAndDrivesItsSagas(t *testing.T) {
	m := start(t, "a b c")
	m.apply(byHandOnly + cancelWins + usageRule("tumbling: 1h") + `
sagas:
  checkout:
    start: {stream: carts, type: placed}
    steps: [{name: pay, stream: payments, command: charge, timeout: 24h}, {name: ship, stream: parcels, command: send, timeout: 24h}]
`)
	checkOut := func(id string) {
		m.publish("c", "carts", keyedWrite("cart-"+id, "placed", id, ""))
		for _, step := range [][2]string{{"payments", "charge"}, {"parcels", "send"}} {
			var command json.RawMessage
			m.eventually(func() error {
				commands := m.inbox("c", step[0], step[1])
				i := slices.Index(column(commands, "subject"), id)
				if i >= 0 {
					command = commands[i]
				}
				return unless(i >= 0, "c has not sent %s for %s", step[1], id)
			})
			m.publish("c", step[0], []json.RawMessage{answerTo(command, step[1]+id, "done", "")})
		}
		m.eventually(m.sagaIs("c", id, "completed"))
	}
	m.Isolate("c")
	twin := encode(usage{"twin", "used", "acme", noon, "5"})
	m.publish("c", "usage", twin)
	m.publish("c", "orders", keyedWrite("cancel", "cancelled", "k", ""))
	m.suspend("c")
	m.publish("a", "usage", twin)
	m.only("a b").settle(m.publish("a", "orders", keyedWrite("change", "changed", "k", "")).Cursor)
	if k := m.key("b", "k"); fields(k.Event, "id") != "change" || !k.Settled || !slices.Equal(k.Missing, []string{"c"}) {
		t.Errorf("the majority has %+v", k)
	}

	must(t, m.Restart("c"))
	m.publish("c", "usage", encode(usage{"late", "used", "acme", noon, "2"}))
	wantIDs(t, "live in c", m.ids("c", "usage", client.Query{}), "twin", "late")
	wantIDs(t, "keys in c", m.keys("c", client.KeysQuery{}), "k cancel false")
	want := batchResults(time.Hour, []usage{{key: "acme", at: noon, amount: "5"}, {key: "acme", at: noon, amount: "2"}})
	wantIDs(t, "provisional in c", describe(m.windows("c", "usage")), want...)
	checkOut("cut-off")

	// It is in touch now, and knows that it is away.
	m.Heal()
	m.eventually(m.awayIs(m.regions, "c"))
	checkOut("held")
	m.resume("c")
	m.settle(m.publish("c", "s", events("last")).Cursor)
	for _, region := range m.regions {
		wantIDs(t, "keys in "+region, m.keys(region, client.KeysQuery{}), "k cancel true")
		wantIDs(t, "results in "+region, describe(m.windows(region, "usage")), want...)
		must(t, m.hasSettled(region, "usage", "twin", "late")())
		wantIDs(t, "compensations in "+region, column(m.raw(region, "sys.compensations", client.Query{}), "type", "subject"), "rejected k")
		wantIDs(t, "charges in "+region, column(m.raw(region, "payments", client.Query{Types: []string{"charge"}}), "subject"), "cut-off", "held")
		m.eventually(m.sagaIs(region, "cut-off", "completed"))
		m.eventually(func() error { return unless(len(m.key(region, "k").Missing) == 0, "%s still misses a member", region) })
	}
	if a := m.status("a").Absences; len(a) != 1 || a[0].ChangedKeys != 1 || a[0].Until == nil {
		t.Errorf("the absences are %+v", a)
	}
}

func TestSettledSinksAndConsumersGetEachLateEventOnce(t *testing.T) {
	topics := brokertest.NewMemory()
	m := start(t, "a b c", func(o *node.Options) {
		o.Seams.Broker = func(config.Broker) brokers.Broker { return topics }
		o.Config.Brokers = []config.Broker{{Kind: config.Kafka, Sinks: []config.Sink{{Stream: "s", Topic: o.Config.Name, Settled: true}}}}
	})
	m.apply(byHandOnly)
	sunk := func(region string, ids ...string) {
		t.Helper()
		m.eventually(func() error {
			got := len(topics.Messages(region))
			return unless(got >= len(ids), "the sink of %s has sent %d events, want %d", region, got, len(ids))
		})
		var got []string
		for _, message := range topics.Messages(region) {
			got = append(got, idOfMessage(message.Message))
		}
		wantIDs(t, "sent by "+region, got, ids...)
	}
	billing := client.Query{Consumer: "billing", Settled: true}
	var billed []string
	// The consumer takes one event, and moves on to another region.
	take := func(region, next string) {
		t.Helper()
		var page []delivered
		var cursor string
		m.eventually(func() error {
			one := billing
			one.Limit = 1
			page, cursor = m.page(region, "s", one)
			return unless(len(page) == 1, "%s has nothing after %q", region, billed)
		})
		billed = append(billed, page[0].ID)
		must(t, m.clients[region].SetConsumer(t.Context(), "s", billing, cursor))
		m.eventually(func() error {
			stored, err := m.clients[next].Consumer(t.Context(), "s", billing.Consumer)
			return unless(err == nil && stored == cursor, "%s lacks the consumer's cursor: %v", next, err)
		})
	}

	m.publish("b", "s", events("before"))
	take("c", "a")
	m.Isolate("c")
	m.publish("c", "s", events("late-0", "late-1"))
	m.publish("c", "s", events("late-2", "twin"))
	m.suspend("c")
	m.publish("a", "s", events("prompt", "twin"))
	take("a", "b")
	take("b", "a")
	sunk("a", "before", "prompt", "twin")
	sunk("c", "before")
	_, end := m.read("a", "s", client.Query{Settled: true})

	m.Heal()
	take("a", "c")
	must(t, m.Restart("a"))
	take("c", "b")
	m.resume("c")
	m.publish("c", "s", events("after"))
	take("b", "a")
	take("a", "c")
	order := []string{"before", "prompt", "twin", "late-0", "late-1", "late-2", "after"}
	wantIDs(t, "billed", billed, order...)
	for _, region := range m.regions {
		sunk(region, order...)
		m.eventually(m.hasSettled(region, "s", order...))
		wantIDs(t, "after a cursor of the outage, in "+region, m.ids(region, "s", client.Query{Settled: true, Cursor: end}), order[3:]...)
	}
	wantIDs(t, "left to bill", m.ids("c", "s", billing))
}

// idOfMessage reads a CloudEvent in either mode.
func idOfMessage(message brokers.Message) string {
	for _, p := range message.Properties {
		if p.Name == "ce_id" {
			return string(p.Value)
		}
	}
	return fields(message.Payload, "id")
}

func TestExplainReplayAndNewRulesFollowLateEvents(t *testing.T) {
	const window = "{stream: usage, tumbling: 1s, out_of_order: 1s, idle_after: 1s, aggregates: {n: count, total: sum(data.amount)}"
	rules := byHandOnly + "windows:\n  all: " + window + "}\n  present: " + window + ", wait_for: present, lateness: 1s}\n"
	during, after := "  during: "+window+", wait_for: present}\n", "  after: "+window+"}\n"
	m := start(t, "a b c")
	m.apply(rules)
	majority := m.only("a b")
	at := m.clock.Wall().Truncate(time.Second).Add(time.Second)
	prompt, twin, late := usage{"prompt", "used", "acme", at, "1"}, usage{"twin", "used", "acme", at, "20"}, usage{"late", "used", "acme", at, "300"}
	explains := func(region, rule string, ids ...string) {
		t.Helper()
		e, err := m.clients[region].Explain(t.Context(), rule, client.ExplainQuery{Key: []string{"acme"}, Start: at})
		must(t, err)
		wantIDs(t, rule+" explained in "+region, column(e.Events, "id"), ids...)
		if !e.Matches || e.Trimmed {
			t.Errorf("%s explains %s as %+v", region, rule, e)
		}
	}
	replays := func(region, document, values string) {
		t.Helper()
		r, err := m.clients[region].Replay(t.Context(), []byte(document), client.ReplayOptions{})
		must(t, err)
		if len(r.Rules) != 1 || len(r.Rules[0].Differences) != 1 || string(r.Rules[0].Differences[0].Proposed) != values {
			t.Errorf("%s replays %+v, want one result with %s", region, r.Rules, values)
		}
	}

	m.Isolate("c")
	m.publish("c", "usage", encode(twin, late))
	m.suspend("c")
	m.publish("a", "usage", encode(prompt, twin))
	m.hurry(func() error { return unless(len(m.emitted("b", "present")) > 0, "the window has not closed") })
	m.pass(3 * time.Second) // which is past its lateness
	replays("b", rules+during, `{"n":"2","total":"21"}`)
	majority.apply(rules + during)
	for _, rule := range []string{"present", "during"} {
		majority.wantResults(rule, batchResults(time.Second, []usage{prompt, twin})...)
		wantIDs(t, "missing from "+rule, m.windows("a", rule)[0].Missing, "c")
		explains("b", rule, "prompt", "twin")
	}
	if closed := m.emitted("a", "all"); len(closed) > 0 {
		t.Errorf("a window that waits for all has closed without c: %+v", closed)
	}

	m.Heal()
	m.resume("c")
	replays("c", rules+during+after, `{"n":"3","total":"321"}`)
	m.apply(rules + during + after)
	for _, rule := range []string{"all", "present", "during", "after"} {
		m.wantResults(rule, batchResults(time.Second, []usage{prompt, twin, late})...)
		for _, region := range m.regions {
			explains(region, rule, "prompt", "twin", "late")
		}
		wantIDs(t, "missing from "+rule, m.windows("a", rule)[0].Missing)
	}
	if emitted := m.emitted("c", "all"); len(emitted) != 1 {
		t.Errorf("a window that waits for all was revised: %+v", emitted)
	}
	wantIDs(t, "refused as late", m.ids("a", "sys.late", client.Query{}))
}
