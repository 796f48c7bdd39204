package scenario

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"replicator/client"
)

var briefly = client.WithPublishTimeout(100 * time.Millisecond)

// patiently outlasts a link's backoff on a busy machine.
var patiently = client.WithPublishTimeout(time.Minute)

func TestAConsumerGoesOnInAnotherRegion(t *testing.T) {
	t.Parallel()
	for name, settled := range map[string]bool{"live": false, "settled": true} {
		t.Run(name, func(t *testing.T) {
			m := start(t, "a b")
			ids := numbered("e", 1000)
			m.publish("a", "s", events(ids...))
			m.converge(len(ids))
			first, cursor := m.page("a", "s", client.Query{Consumer: "billing", Settled: settled, Limit: 600})
			wantIDs(t, "in a", idsOf(first), ids[:600]...)
			must(t, m.clients["a"].SetConsumer(t.Context(), "s", client.Query{Consumer: "billing"}, cursor))
			m.eventually(func() error {
				_, err := m.clients["b"].Consumer(t.Context(), "s", "billing")
				return err
			})
			must(t, m.Stop("a"))
			wantIDs(t, "in b", m.ids("b", "s", client.Query{Consumer: "billing", Settled: settled}), ids[600:]...)
			must(t, m.Restart("b"))
			wantIDs(t, "after a restart", m.ids("b", "s", client.Query{Consumer: "billing", Settled: settled}), ids[600:]...)
		})
	}
}

func TestAckWaitsForOtherRegions(t *testing.T) {
	m := start(t, "a b c")
	remote, all := client.WithAck(client.AckRemote), client.WithAck(client.AckAll)
	m.publish("a", "s", events("x"), all, patiently)
	wantIDs(t, "in c", m.ids("c", "s", client.Query{}), "x")

	m.Isolate("c")
	m.publish("a", "s", events("y"), remote, patiently)
	wantIDs(t, "in b", m.ids("b", "s", client.Query{}), "x", "y")
	// A duplicate is as safe as its original, and no safer.
	_, err := m.clients["a"].Publish(t.Context(), "s", events("y"), all, briefly)
	wantRefusal(t, err, 504, "stored here", "confirmed by c")
	_, err = m.clients["c"].Publish(t.Context(), "s", events("z"), remote, briefly)
	wantRefusal(t, err, 504, "stored here", "a or b")

	m.Heal()
	wantReceipt(t, m.publish("c", "s", events("z"), all, patiently), 0, 1)
	m.converge(3)
}

func TestAfterWaitsForAPublishElsewhere(t *testing.T) {
	m := start(t, "a b")
	m.Partition("a", "b")
	after := m.publish("a", "s", events("x")).Cursor
	_, err := m.clients["b"].Publish(t.Context(), "s", events("y"), client.WithAfter(after), briefly)
	wantRefusal(t, err, 504, "waits for a", "nothing was done")
	wantIDs(t, "stored in spite of the 504", m.ids("b", "s", client.Query{}))
	m.Heal()
	after = m.publish("b", "s", events("y"), client.WithAfter(after), patiently).Cursor
	wantIDs(t, "live in b", m.ids("b", "s", client.Query{}), "x", "y")
	wantIDs(t, "settled in a", m.ids("a", "s", client.Query{Settled: true, After: after}), "x", "y")
}

func TestCausesComeFirstAcrossStreams(t *testing.T) {
	m := start(t, "a b c")
	m.PartitionOneWay("c", "a")
	const rounds = 20
	for i := range rounds {
		id := fmt.Sprint(i)
		cause := m.publish("a", "orders", events(id))
		m.publish("b", "payments", events(id), client.WithAfter(cause.Cursor), patiently)
		m.eventually(func() error {
			effects := m.ids("c", "payments", client.Query{})
			if causes := m.ids("c", "orders", client.Query{}); len(causes) < len(effects) {
				t.Fatalf("c has payments %v, but only orders %v", effects, causes)
			}
			return unless(len(effects) > i, "payment %d has not reached c", i)
		})
	}
	m.converge(2 * rounds)
}

func TestFiltersDivideAStream(t *testing.T) {
	m := start(t, "a b")
	ids := numbered("e", 60)
	var list []json.RawMessage
	var rare []string
	for i, id := range ids {
		attributes := []string{"subject", fmt.Sprint("key-", i%20)}
		if i%6 == 0 {
			attributes, rare = append(attributes, "type", "rare", "homeregion", "b"), append(rare, id)
		}
		list = append(list, eventWith(id, attributes...))
	}
	m.publish("a", "s", list)
	m.converge(len(ids))
	common := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return slices.Contains(rare, id) })

	for _, settled := range []bool{false, true} {
		wantIDs(t, "one type", m.ids("a", "s", client.Query{Settled: settled, Types: []string{"rare", "unused"}, Limit: 3}), rare...)
		wantIDs(t, "at home in a", m.ids("a", "s", client.Query{Settled: settled, Home: true, Limit: 7}), common...)
		wantIDs(t, "at home in b", m.ids("b", "s", client.Query{Settled: settled, Home: true, Limit: 7}), rare...)
		var all []string
		shardOf := map[string]int{}
		for shard := range 3 {
			part, _ := m.read(m.regions[shard%2], "s", client.Query{Settled: settled, Shard: fmt.Sprint(shard, "/3"), Limit: 4})
			if len(part) == 0 {
				t.Errorf("shard %d is empty", shard)
			}
			for _, e := range part {
				if other, seen := shardOf[e.Subject]; seen && other != shard {
					t.Errorf("%s is in shards %d and %d", e.Subject, other, shard)
				}
				shardOf[e.Subject], all = shard, append(all, e.ID)
			}
		}
		wantIDs(t, "all shards", sorted(all), sorted(ids)...)
	}
}
