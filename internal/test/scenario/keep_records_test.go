package scenario

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"replicator/client"
	"replicator/internal/brokers"
	"replicator/internal/brokers/brokertest"
)

const keptRules = `
retention: 30d
streams:
  orders: {conflicts: {policy: type-priority, order: [cancelled], compensate: {changed: rejected}}}
  notes: {conflicts: {policy: manual}, delete_on: [deleted], freshness: 24h}
  profiles: {conflicts: {policy: fields}, schema: {type: object}}
windows:
  tumbling: {stream: usage, tumbling: 1m, aggregates: {n: count, total: sum(data.amount), kinds: distinct(data.amount), last: latest(data.amount)}}
  sliding: {stream: usage, sliding: {size: 2m, slide: 1m}, aggregates: {mean: avg(data.amount)}}
  session: {stream: usage, session: 1m, aggregates: {least: min(data.amount), most: max(data.amount)}}
  calendar: {stream: usage, calendar: {unit: month, zone: America/Sao_Paulo}, aggregates: {n: count}}
joins:
  clicks: {left: {stream: usage, types: [shown], key: [subject]}, right: {stream: usage, types: [clicked], key: [subject]}, within: 1h}
sagas:
  checkout:
    start: {stream: carts, type: placed}
    steps: [{name: pay, stream: payments, command: charge, timeout: 24h}]
`

func (m *mesh) writeEveryKind() {
	t := m.t
	m.clash("a", "b", "order")
	m.Isolate("b")
	var cursors []string
	for _, region := range []string{"a", "b"} {
		m.publish(region, "s", events("twin"))
		m.publish(region, "profiles", keyedWrite("profile-"+region, "edited", "p", `{"`+region+`":1}`))
		cursors = append(cursors, m.publish(region, "notes", slices.Concat(keyedWrite("open-"+region, "noted", "open", ""), keyedWrite("decided-"+region, "noted", "decided", ""))).Cursor)
	}
	m.Heal()
	m.settle(cursors...)
	_, read := m.read("a", "s", client.Query{})
	open := m.conflicts("a", client.ConflictsQuery{})
	_, err := m.clients["a"].Resolve(t.Context(), open[slices.IndexFunc(open, func(c client.Conflict) bool { return c.Key == "decided" })].ID, client.Resolution{Choose: "decided-b"})
	must(t, errors.Join(err, m.clients["a"].SetConsumer(t.Context(), "s", client.Query{Consumer: "reader"}, read)))
	must(t, m.clients["b"].SetConsumer(t.Context(), "s", client.Query{Consumer: "picky", Types: []string{"t"}, Shard: "0/2", Home: true}, read))
	must(t, m.clients["b"].DeleteConsumer(t.Context(), "s", "gone"))
	m.publish("a", "notes", slices.Concat(keyedWrite("brief", "noted", "gone", ""), keyedWrite("tombstone", "deleted", "gone", "")))

	past, future := noon.Add(-30*time.Minute), noon.Add(20*time.Minute)
	m.publish("b", "usage", encode(usage{"u1", "shown", "k", past, "1.5"}, usage{"u2", "clicked", "k", past.Add(time.Second), "2"}, usage{"u3", "shown", "k", future, "4"}, usage{"u4", "other", "k", past, `"text"`}))
	m.hurry(func() error {
		return unless(len(m.raw("a", "window.tumbling", client.Query{})) > 0, "no window has closed")
	})
	m.await(1, "join.clicks")

	m.publish("a", "carts", keyedWrite("cart-1", "placed", "finished", ""))
	m.await(1, "payments")
	m.publish("a", "payments", []json.RawMessage{answerTo(m.inbox("a", "payments", "charge")[0], "paid", "done", "")})
	m.eventually(m.sagaIs("a", "finished", "completed"))
	m.publish("a", "carts", keyedWrite("cart-2", "placed", "running", ""))
	m.await(3, "payments")
}

// forkAndRejoin gives a and b different histories of c, which is then removed and comes back.
func (m *mesh) forkAndRejoin() {
	t, older := m.t, filepath.Join(m.t.TempDir(), "c")
	m.settle(m.publish("c", "s", events("common")).Cursor)
	must(t, m.Stop("c"))
	must(t, os.CopyFS(older, os.DirFS(m.DataDir("c"))))
	for _, survivor := range []string{"a", "b"} {
		m.Heal()
		m.Isolate(map[string]string{"a": "b", "b": "a"}[survivor])
		must(t, errors.Join(os.RemoveAll(m.DataDir("c")), os.CopyFS(m.DataDir("c"), os.DirFS(older)), m.Restart("c")))
		// A change of rules is not published again, but reported.
		_, err := m.clients["c"].ApplyRules(t.Context(), []byte("retention: 9d"), client.ApplyOptions{Timeout: time.Millisecond})
		must(t, err)
		m.publish("c", "s", events("stranded-in-"+survivor), client.WithAck(client.AckRemote))
		must(t, m.Stop("c"))
	}
	m.Heal()
	_, err := m.clients["a"].RemoveRegions(t.Context(), client.Removal{Regions: []string{"c"}}, client.ChangeOptions{Timeout: time.Minute})
	must(t, errors.Join(err, m.Restart("c")))
	m.rejoinOnce("c")
	m.eventually(func() error {
		ids := m.ids("a", "s", client.Query{Settled: true})
		return unless(slices.Contains(ids, "stranded-in-a") && slices.Contains(ids, "stranded-in-b"), "a has only %q", ids)
	})
}

// bridgeEveryKind has b's source take an event and a dead letter, and its sink move a cursor.
func (m *mesh) bridgeEveryKind(b *brokertest.Memory) {
	b.Publish("in", brokers.Message{Payload: encode(usage{"u5", "other", "bridged", noon, "8"})[0]}, brokers.Message{Payload: []byte(`{"specversion":"1.0"}`)})
	m.hurry(m.alarmed("b", "dead-letters"))
	m.hurry(func() error {
		_, err := m.clients["a"].Consumer(m.t.Context(), "s", m.status("b").Sinks[0].Consumer)
		return err
	})
	must(m.t, m.Restart("b")) // which ends the alarm
}

// finalizeInVain stores announcements and a switch. One that took effect would shut this
// very program out, so c goes back to it before the others hear of that.
func (m *mesh) finalizeInVain(newer map[string]bool) {
	t := m.t
	announced := func(in string, want int) func() error {
		return func() error {
			v := m.status(in).Versions
			got := slices.DeleteFunc(v.Members, func(of client.MemberVersions) bool { return of.Semantics == v.Semantics })
			return unless(len(got) == want, "%s has the announcements %v, want %d", in, got, want)
		}
	}
	run := func(region string, isNewer bool) {
		newer[region] = isNewer
		must(t, m.Restart(region))
	}
	for _, region := range m.regions {
		run(region, true)
	}
	m.eventually(announced("a", 3))
	m.eventually(announced("c", 3))
	m.Isolate("c")
	run("c", false)
	m.eventually(announced("c", 2))
	upgrade, err := m.clients["a"].FinalizeUpgrade(t.Context(), client.ChangeOptions{Timeout: 100 * time.Millisecond})
	must(t, errors.Join(err, unless(upgrade.State == client.UpgradePending, "the upgrade is %q", upgrade.State)))
	m.Heal()
	run("a", false)
	run("b", false)
	m.eventually(announced("a", 0))
}
