package bridge_test

import (
	"fmt"
	"strings"
	"testing"

	"replicator/client"
	"replicator/internal/brokers/brokertest"
	"replicator/internal/config"
	"replicator/internal/event"
	"replicator/internal/node"
	"replicator/internal/node/localmesh/meshtest"
)

var out = config.Sink{Stream: "orders", Topic: "out"}

func TestOrdersAndScopes(t *testing.T) {
	t.Parallel()
	b := brokertest.NewMemory()
	m := meshtest.StartTuned(t, func(o *node.Options) {
		if o.Config.Name == "east" {
			attach(o, b, nil, out, config.Sink{Stream: "orders", Topic: "settled", Settled: true}, config.Sink{Stream: "orders", Topic: "home", Home: true})
		}
	}, "east", "west")
	east, west := at(t, m.URL("east")), at(t, m.URL("west"))
	m.Partition("east", "west")
	west.publish("orders", "w", "")
	east.publish("orders", "e", "")
	topics := func() any { return [][]string{ids(b, "out"), ids(b, "settled"), ids(b, "home")} }
	await(t, "while cut off", "[[e] [] [e]]", topics)
	m.Heal()
	await(t, "once healed", "[[e w] [w e] [e]]", topics)
}

func TestASinkResumesFromItsConsumer(t *testing.T) {
	t.Parallel()
	b := brokertest.NewMemory()
	m := meshtest.StartTuned(t, func(o *node.Options) { attach(o, forgetful{b}, nil, out) }, "east")
	east := at(t, m.URL("east"))
	east.publish("orders", "0", "")
	name := east.status().Sinks[0].Consumer
	await(t, "unsent after the consumer", 0, func() any {
		return len(must(east.Read(t.Context(), "orders", client.Query{Consumer: name})).Events)
	})
	if err := east.DeleteConsumer(t.Context(), "orders", name); !strings.Contains(fmt.Sprint(err), "kept for a sink") {
		t.Errorf("deleting the sink's consumer: %v", err)
	}
	expect(t, "restart", nil, m.Restart("east"))
	east.publish("orders", "1", "")
	await(t, "the topic", numbers(0, 2), func() any { return ids(b, "out") })
}

func TestTheConsumerOfARemovedSinkCanBeDeleted(t *testing.T) {
	t.Parallel()
	hasSink := true
	m := meshtest.StartTuned(t, func(o *node.Options) {
		if o.Config.Name == "east.1" && hasSink {
			attach(o, brokertest.NewMemory(), nil, out)
		}
	}, "east", "east.1")
	owner, other := at(t, m.URL("east.1")), at(t, m.URL("east"))
	owner.publish("orders", "0", "")
	name := owner.status().Sinks[0].Consumer
	known := func() any { _, err := other.Consumer(t.Context(), "orders", name); return err == nil }
	await(t, "the consumer is known", true, known)
	if err := other.DeleteConsumer(t.Context(), "orders", name); !strings.Contains(fmt.Sprint(err), "kept for a sink of east.1;") {
		t.Errorf("deleting the consumer of another region's sink: %v", err)
	}

	hasSink = false
	expect(t, "restart", nil, m.Restart("east.1"))
	cursor := must(owner.Consumer(t.Context(), "orders", name))
	if err := owner.SetConsumer(t.Context(), "orders", client.Query{Consumer: name}, cursor); !strings.Contains(fmt.Sprint(err), "kept for a sink") {
		t.Errorf("moving the consumer: %v", err)
	}
	expect(t, "deleting", nil, owner.DeleteConsumer(t.Context(), "orders", name))
	await(t, "the consumer is known", false, known)
}

func TestAnIdleSinkNoticesThatItsBrokerIsDown(t *testing.T) {
	t.Parallel()
	b := brokertest.NewMemory()
	m := meshtest.StartTuned(t, func(o *node.Options) { attach(o, b, nil, out) }, "east")
	east := at(t, m.URL("east"))
	state := func() any { return east.status().Sinks[0].State }
	await(t, "the sink", "up", state)
	b.SetDown(true)
	east.awaitAlarm("broker-down", "memory", "topic out")
	await(t, "the sink without its broker", "down", state)
	b.SetDown(false)
	await(t, "the sink with it again", "up", state)
	expect(t, "the alarm", "", east.alarm("broker-down"))
}

func TestAMessageTooLargeForTheBrokerBlocksItsSinkAloud(t *testing.T) {
	t.Parallel()
	b := brokertest.NewMemory()
	b.SetDown(true)
	m := meshtest.StartTuned(t, func(o *node.Options) { attach(o, b, nil, out) }, "east")
	east := at(t, m.URL("east"))
	for _, id := range numbers(0, 5) {
		east.publish("orders", id, "")
	}
	east.publish("orders", "large", fmt.Sprintf(`,"data":%q`, strings.Repeat("x", event.MaxSize-100)))
	east.publish("orders", "after", "")
	east.awaitAlarm("broker-down", "memory", "topic out")
	b.SetDown(false)
	east.awaitAlarm("sink-blocked", `event "large"`, "topic out")
	expect(t, "the topic", numbers(0, 5), ids(b, "out"))
	expect(t, "the other alarm", "", east.alarm("broker-down"))
}

func TestSourcesAndSinksMoveWithTheLeader(t *testing.T) {
	t.Parallel()
	b := brokertest.NewMemory()
	nodes := startCluster(t, func(_ string, o *node.Options) { attach(o, lossy{b}, []config.Source{orders}, out) })
	sent := func() any { return payloads(b, "out") }
	// The second send comes too soon after the first to be committed, so only the broker knows of it.
	for _, to := range []int{50, 100} {
		produce(b, numbers(to-50, to)...)
		await(t, "the topic", numbers(0, to), sent)
	}
	leader := at(t, nodes["a"].URL()).status().Leader
	expect(t, "stop", nil, nodes[leader].Stop())
	produce(b, numbers(100, 150)...)
	await(t, "the topic under the next leader", numbers(0, 150), sent)
	delete(nodes, leader)
	for name, n := range nodes {
		s := at(t, n.URL())
		await(t, "the counts that "+name+" shows", "[50 100 50]", func() any {
			status := s.status()
			return []uint64{status.Sources[0].Accepted, status.Sources[0].Duplicates, status.Sinks[0].Sent}
		})
	}
}

// West, in a mesh of its own, has no sink, and shows when east would have trimmed.
func TestSinksHoldBackTrimmingOnEveryNode(t *testing.T) {
	t.Parallel()
	b := brokertest.NewMemory()
	b.SetDown(true)
	const rules = "retention: 1s\nwindows: {w: {stream: orders, tumbling: 1s, aggregates: {n: sum(data)}}}"
	west := at(t, meshtest.Start(t, "west").URL("west"))
	var east []site
	for _, n := range startCluster(t, func(_ string, o *node.Options) {
		attach(o, b, nil, out, config.Sink{Stream: "sys.rejected", Topic: "rejected"})
	}) {
		east = append(east, at(t, n.URL()))
	}
	held := func(s site) func() any {
		return func() any { return []int{len(s.read("orders", "id")), len(s.read("sys.rejected", "id"))} }
	}
	east[0].apply(rules)
	west.apply(rules)
	for _, id := range numbers(0, 2) {
		east[0].publish("orders", id, `,"subject":"k","data":"no number"`)
		west.publish("orders", id, `,"subject":"k","data":"no number"`)
		await(t, "held without a sink", "[0 0]", held(west))
	}
	for _, s := range east {
		await(t, "held with one", "[2 2]", held(s))
	}
	b.SetDown(false)
	await(t, "sent", "[[0 1] 2]", func() any { return []any{ids(b, "out"), len(b.Messages("rejected"))} })
	for _, s := range east {
		await(t, "held once sent", "[0 0]", held(s))
	}
}
