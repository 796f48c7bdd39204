package bridge_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"replicator/client"
	"replicator/internal/brokers"
	"replicator/internal/brokers/brokertest"
	"replicator/internal/config"
	"replicator/internal/event"
	"replicator/internal/node"
	"replicator/internal/node/localmesh/meshtest"
)

func TestRedeliveryRepeatsNoEventAndNoDeadLetter(t *testing.T) {
	t.Parallel()
	b := brokertest.NewMemory()
	m := meshtest.StartTuned(t, func(o *node.Options) {
		if o.Config.Name == "east" {
			attach(o, lossy{b}, []config.Source{orders})
		}
	}, "east", "west")
	east, west := at(t, m.URL("east")), at(t, m.URL("west"))
	east.apply("streams: {orders: {schema: {type: integer}, conflicts: {policy: last-writer-wins}}}")
	produce(b, "0", `{"specversion":"1.0"}`, "1", `"text"`, strings.Repeat("x", 2<<20))
	b.Publish("in", brokers.Message{Payload: []byte("7")})
	produce(b, "2")
	counts := func() any {
		s := east.status().Sources[0]
		return []any{s.State, s.Accepted, s.Duplicates, s.DeadLetters}
	}
	await(t, "the source", "[up 3 0 4]", counts)
	east.awaitAlarm("dead-letters", "4 messages", "offset 5", "sys.rejected")
	expect(t, "restart", nil, m.Restart("east"))
	await(t, "the source after a restart", "[up 0 3 4]", counts)

	east.settle()
	west.settle()
	expect(t, "orders", numbers(0, 3), west.read("orders", "data"))
	expect(t, "sys.rejected in the other region", east.read("sys.rejected", "@this"), west.read("sys.rejected", "@this"))
	reasons := west.read("sys.rejected", "data.reason")
	expect(t, "parts", "[1 1 1 2 3 4 1]", west.read("sys.rejected", "data.event.data.part"))
	reasons = slices.Compact(reasons)
	expect(t, "dead letters", 4, len(reasons))
	for i, want := range [][2]string{{"offset 1", "not a valid one"}, {"offset 3", "schema"}, {"offset 4", "larger than 1 MiB"}, {"offset 5", "no `subject`"}} {
		if !strings.Contains(reasons[i], want[0]) || !strings.Contains(reasons[i], want[1]) {
			t.Errorf("reason %d is %q, want %q", i, reasons[i], want)
		}
	}
	expect(t, "truncated", "[false]", slices.Compact(west.read("sys.rejected", "data.event.data.truncated")))
	expect(t, "payload", `"text"`, string(must(base64.StdEncoding.DecodeString(west.read("sys.rejected", "data.event.data.payload_base64")[1]))))
}

func TestADeadLetterFitsItsStreamOrGoesToRejected(t *testing.T) {
	t.Parallel()
	b, source := brokertest.NewMemory(), orders
	source.DeadLetter = "bad"
	m := meshtest.StartTuned(t, func(o *node.Options) { attach(o, b, []config.Source{source}) }, "east")
	east := at(t, m.URL("east"))
	huge := brokers.Message{Key: bytes.Repeat([]byte{0xff}, 1<<20), Payload: make([]byte, 12<<20)}
	_, _ = rand.Read(huge.Payload)
	for range 1000 {
		huge.Properties = append(huge.Properties, brokers.Property{Name: strings.Repeat("\x01", 500), Value: make([]byte, 100)})
	}
	b.Publish("in", huge)
	await(t, "acknowledged", 1, func() any { return b.Acked("in", "s") })
	var payload []byte
	parts := east.read("bad", "@this")
	for i, raw := range parts {
		must(event.Parse([]byte(raw)))
		data := gjson.Get(raw, "data")
		expect(t, "a part", []any{gjson.Get(parts[0], "id"), i + 1, 20, 12 << 20, true},
			[]any{data.Get("message"), data.Get("part"), data.Get("parts"), data.Get("size"), data.Get("truncated")})
		payload = append(payload, must(base64.StdEncoding.DecodeString(data.Get("payload_base64").String()))...)
	}
	expect(t, "the parts make the payload", true, bytes.Equal(payload, huge.Payload))

	east.apply("streams: {bad: {schema: {type: integer}}}")
	produce(b, `{"specversion":"1.0"}`)
	await(t, "sys.rejected", "[in partition 0 offset 1]", func() any { return east.read("sys.rejected", "data.event.data.place") })
}

func TestOurOutputAndCopiesAreNotTakenIn(t *testing.T) {
	t.Parallel()
	b := brokertest.NewMemory()
	m := meshtest.StartTuned(t, func(o *node.Options) {
		attach(o, b, []config.Source{orders}, config.Sink{Stream: "orders", Topic: "in"})
	}, "east")
	east := at(t, m.URL("east"))
	b.PublishCopies("in", brokers.Message{Payload: []byte("9")})
	produce(b, "0", "1")
	await(t, "acknowledged", 5, func() any { return b.Acked("in", "s") })
	expect(t, "orders", numbers(0, 2), east.read("orders", "data"))
	expect(t, "the topic", "[9 0 1 0 1]", payloads(b, "in"))
	expect(t, "skipped", 3, east.status().Sources[0].Skipped)
}

func TestASourceWaitsWhileTheDiskShareIsFull(t *testing.T) {
	t.Parallel()
	const count = 80
	b, maxDisk := brokertest.NewMemory(), int64(6<<20)
	m := meshtest.StartTuned(t, func(o *node.Options) {
		attach(o, b, []config.Source{orders})
		o.Config.MaxDisk = maxDisk
	}, "east")
	east := at(t, m.URL("east"))
	for i := range count {
		payload := make([]byte, 100<<10)
		_, _ = rand.Read(payload)
		b.Publish("in", brokers.Message{Key: fmt.Append(nil, i), Payload: payload})
	}
	east.awaitAlarm("source-waiting", "topic in", "share of the disk")
	if acked, held := b.Acked("in", "s"), len(east.read("orders", "id")); acked > held || held == count {
		t.Fatalf("%d of %d are held, and %d acknowledged", held, count, acked)
	}
	maxDisk = 0
	expect(t, "restart", nil, m.Restart("east"))
	await(t, "acknowledged", count, func() any { return b.Acked("in", "s") })
	expect(t, "orders", numbers(0, count), east.read("orders", "subject"))
}

func TestAWindowStaysOpenWhileASourceIsDown(t *testing.T) {
	t.Parallel()
	b := brokertest.NewMemory()
	b.SetDown(true)
	m := meshtest.StartTuned(t, func(o *node.Options) { attach(o, b, []config.Source{orders}) }, "east")
	east := at(t, m.URL("east"))
	east.awaitAlarm("broker-down", "memory", "topic in")
	const rule = "tumbling: 1s, out_of_order: 10ms, idle_after: 100ms, aggregates: {n: count}"
	east.apply("windows: {fed: {stream: orders, " + rule + "}, other: {stream: other, " + rule + "}}")
	now := time.Now()
	attributes := fmt.Sprintf(`,"subject":"k","time":%q`, now.UTC().Format(time.RFC3339Nano))
	east.publish("orders", "direct", attributes)
	east.publish("other", "direct", attributes)
	b.Publish("in", brokers.Message{Key: []byte("k"), Payload: []byte("1"), Time: now})

	await(t, "the window without a source", "[window.closed]", func() any { return east.read("window.other", "type") })
	east.settle()
	expect(t, "the window with one", client.WindowOpen, must(east.Windows(t.Context(), "fed", client.WindowsQuery{})).Results[0].State)
	b.SetDown(false)
	await(t, "its results", "[2]", func() any { return east.read("window.fed", "data.values.n") })
	expect(t, "the alarm", "", east.alarm("broker-down"))
}

// gapped reports a loss at the first Subscribe.
type gapped struct {
	brokers.Broker
	told bool
}

func (g *gapped) Subscribe(ctx context.Context, s brokers.Subscription) (brokers.Source, error) {
	if !g.told {
		g.told = true
		return nil, fmt.Errorf("offsets 3 to 5: %w", brokers.ErrLost)
	}
	return g.Broker.Subscribe(ctx, s)
}

func TestALossInTheBrokerStaysOnTheBoard(t *testing.T) {
	t.Parallel()
	m := meshtest.StartTuned(t, func(o *node.Options) { attach(o, &gapped{Broker: brokertest.NewMemory()}, []config.Source{orders}) }, "east")
	east := at(t, m.URL("east"))
	await(t, "the source", "up", func() any { return east.status().Sources[0].State })
	east.awaitAlarm("source-gap", "offsets 3 to 5")
}
