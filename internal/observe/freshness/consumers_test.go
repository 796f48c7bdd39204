package freshness_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/base/wire"
	"replicator/internal/node"
	"replicator/internal/node/localmesh/meshtest"
)

func TestAStoppedConsumerGrowsStaleAndAnIdleStreamDoesNot(t *testing.T) {
	t.Parallel()
	m := meshtest.Start(t, "east")
	east := at(t, m.URL("east"))
	east.apply("streams: {orders: {freshness: 100ms}, idle: {freshness: 1ms}}")
	for _, stream := range []string{"orders", "idle"} {
		east.publish(stream, "1", "t")
		east.put(stream, "billing", east.read(stream, client.Query{}).Cursor)
	}
	east.publish("orders", "2", "t")
	q := east.awaitGrowth("consumer", "orders", "billing", "last set")
	if q.TargetSeconds != 0.1 || *q.BreachRatio != q.TimeInQueueSeconds/0.1 || q.SecondsLeft != nil {
		t.Errorf("got %+v", q)
	}
	east.awaitBreaches(1, "orders is stale in east: consumer billing is", "the target of 100ms", "not gaining")
	if behind := east.status().Behind; len(behind) != 1 || behind[0].Name != "billing" {
		t.Errorf("behind: %+v", behind)
	}
	east.wantEmpty("consumer", "idle", "billing")
	east.wantEmpty("fold", "idle", "east")
	streams := east.streams("").Streams
	if idle, orders := streams[0], streams[1]; idle.TimeInQueueSeconds != 0 || *idle.BreachRatio != 0 || *orders.BreachRatio <= 1 || orders.Consumers != 1 || !orders.Latest.After(*idle.Latest) {
		t.Errorf("streams: %+v", streams)
	}

	if err := m.Restart("east"); err != nil {
		t.Fatal(err)
	}
	east = at(t, m.URL("east"))
	if again := east.queue("consumer", "orders", "billing"); again.TimeInQueueSeconds < q.TimeInQueueSeconds {
		t.Errorf("a restart made %+v of %+v", again, q)
	}
	east.awaitBreaches(1)
	east.call("DELETE", "/v1/streams/orders/consumers/billing", "", new(any))
	east.awaitBreaches(0)
}

func TestAJobIsMeasuredByTheCheckpointThatItPuts(t *testing.T) {
	t.Parallel()
	m := meshtest.Start(t, "east", "west")
	east, west := at(t, m.URL("east")), at(t, m.URL("west"))
	east.publish("orders", "1", "t")
	first := east.read("orders", client.Query{Settled: true, After: east.publish("other", "1", "t").Cursor}).Cursor
	began := time.Now()
	second := east.publish("orders", "2", "t")
	east.put("orders", "lake", first)
	east.awaitGrowth("consumer", "orders", "lake", "in east")

	// Reading moves nothing: only the checkpoint counts.
	checkpoint := west.read("orders", client.Query{Settled: true, Cursor: first, After: second.Cursor}).Cursor
	if q := east.queue("consumer", "orders", "lake"); q.TimeInQueueSeconds < 0.2 || q.TimeInQueueSeconds > time.Since(began).Seconds() {
		t.Errorf("%s after the oldest unread event: %+v", time.Since(began), q)
	}
	west.put("orders", "lake", checkpoint)
	west.wantEmpty("consumer", "orders", "lake")
	east.awaitEmpty("consumer", "orders", "lake")
	east.put("orders", "lake", first)
	east.awaitGrowth("consumer", "orders", "lake", "in east")
}

func TestOnlyWhatAConsumerReadsWaitsForIt(t *testing.T) {
	t.Parallel()
	m := meshtest.Start(t, "east", "west")
	east, west := at(t, m.URL("east")), at(t, m.URL("west"))
	start := east.read("orders", client.Query{}).Cursor
	for _, name := range []string{"all", "paid?types=paid,void", "home?scope=home", "s0?shard=0/2", "s1?shard=1/2"} {
		east.put("orders", name, start)
	}
	stale := func(s site) (names []string) {
		for _, q := range s.queues("kind=consumer").Queues {
			if q.TimeInQueueSeconds > 0 {
				names = append(names, q.Name)
			}
		}
		return names
	}
	east.read("orders", client.Query{After: west.publish("orders", "1", "placed").Cursor})
	shard := fmt.Sprint("s", len(east.read("orders", client.Query{Shard: "1/2"}).Events))
	for _, s := range []site{east, west} {
		await(t, func() (any, bool) { return stale(s), slices.Equal(stale(s), []string{"all", shard}) })
	}
	if err := m.Restart("east"); err != nil {
		t.Fatal(err)
	}
	east = at(t, m.URL("east"))
	if got := stale(east); !slices.Equal(got, []string{"all", shard}) {
		t.Errorf("stale after a restart: %v", got)
	}
	east.publish("orders", "2", "paid")
	if got := stale(east); !slices.Equal(got, []string{"all", "home", "paid", shard}) {
		t.Errorf("stale: %v", got)
	}
}

func TestAHealedLinkBringsOlderEventsAndTwinsThatDoNotCount(t *testing.T) {
	t.Parallel()
	m := meshtest.Start(t, "east", "west")
	east, west := at(t, m.URL("east")), at(t, m.URL("west"))
	east.put("orders", "c", east.read("orders", client.Query{}).Cursor)
	m.Partition("east", "west")
	west.publish("twins", "1", "t")
	last := west.publish("orders", "old", "t")
	oldBy := time.Now()
	west.awaitGrowth("fold", "", "west", "settling waits for east")
	east.publish("twins", "1", "t")
	east.put("twins", "c", east.read("twins", client.Query{}).Cursor)
	east.publish("orders", "new", "t")
	east.awaitGrowth("consumer", "orders", "c", "last set")
	m.Heal()
	east.read("orders", client.Query{After: last.Cursor})
	if least, q := time.Since(oldBy).Truncate(time.Millisecond), east.queue("consumer", "orders", "c"); q.TimeInQueueSeconds < least.Seconds() {
		t.Errorf("the oldest event has waited %s, and got %+v", least, q)
	}
	east.wantEmpty("consumer", "twins", "c")
}

func TestConsumersOfDerivedStreams(t *testing.T) {
	t.Parallel()
	east := at(t, meshtest.Start(t, "east").URL("east"))
	east.apply("windows: {sums: {stream: usage, tumbling: 1m, aggregates: {total: sum(data.n)}}}")
	start := east.read("sys.rejected", client.Query{}).Cursor
	east.put("sys.rejected", "c", start)
	east.put("sys.rejected", "picky?types=other", start)
	east.wantEmpty("consumer", "sys.rejected", "c")
	page := east.read("sys.rejected", client.Query{After: east.publish("usage", "1", "t").Cursor, Wait: meshtest.Patience / 4})
	east.awaitGrowth("consumer", "sys.rejected", "c", "last set")
	east.wantEmpty("consumer", "sys.rejected", "picky")
	east.put("sys.rejected", "c", page.Cursor)
	east.wantEmpty("consumer", "sys.rejected", "c")
	if s := east.streams("prefix=sys.").Streams; len(s) != 1 || !s[0].Derived || s[0].Latest == nil || s[0].Consumers != 2 {
		t.Errorf("streams: %+v", s)
	}
}

func TestATrimmedCursorStaysStale(t *testing.T) {
	t.Parallel()
	m := meshtest.StartTuned(t, func(o *node.Options) { o.Seams.SegmentSize = 1 }, "east")
	east := at(t, m.URL("east"))
	east.apply("{retention: 1s, dedup_window: 1s}")
	start := east.read("orders", client.Query{}).Cursor
	east.put("orders", "early", start)
	east.publish("orders", "1", "t")
	east.put("orders", "done", east.read("orders", client.Query{}).Cursor)
	east.awaitGrowth("consumer", "orders", "early", "passed retention")
	east.put("orders", "late", start)
	east.awaitGrowth("consumer", "orders", "late", "passed retention")
	east.wantEmpty("consumer", "orders", "done")
	if s := east.streams("").Streams[0]; s.Latest != nil {
		t.Errorf("nothing is retained of %+v", s)
	}
}

func TestPagesLeaveNothingOut(t *testing.T) {
	t.Parallel()
	east := at(t, meshtest.Start(t, "east", "west").URL("east"))
	east.apply("streams: {a: {freshness: 1h, conflicts: {policy: last-writer-wins}}, a.b: {freshness: 1h}}")
	for _, stream := range []string{"a", "a.b", "b"} {
		east.put(stream, "c", east.read(stream, client.Query{}).Cursor)
	}
	var got []string
	for page := (wire.Queues{}); got == nil || page.Next != ""; {
		page = east.queues("limit=2&page=" + page.Next)
		for _, q := range page.Queues {
			got = append(got, q.Stream+"/"+q.Kind)
		}
	}
	for page, first := (wire.Streams{}), true; first || page.Next != ""; first = false {
		page = east.streams("limit=1&page=" + page.Next)
		got = append(got, fmt.Sprint(page.Streams[0].Name, ":", page.Streams[0].Keyed))
	}
	if want := "[/link /fold a/link a/fold a/consumer a.b/link a.b/fold a.b/consumer b/consumer a:true a.b:false b:false]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAGroupIsAsOldAsItsOldestUnacknowledgedEvent(t *testing.T) {
	t.Parallel()
	m := meshtest.Start(t, "east", "west")
	east, west := at(t, m.URL("east")), at(t, m.URL("west"))
	ctx, g := t.Context(), client.GroupRef{Stream: "orders", Name: "crew"}
	east.apply("streams: {orders: {freshness: 100ms}}")
	must(east.SetGroup(ctx, g, client.GroupSettings{Types: []string{"t"}, Scope: "home", Lease: "1h"}))
	east.publish("orders", "0", "other")
	east.wantEmpty("group", "orders", "crew")

	east.publish("orders", "1", "t")
	must(east.Publish(ctx, "orders", []json.RawMessage{must(client.Event{Source: "test", Type: "t", Subject: "another"}.Encode())}))
	got := must(east.Receive(ctx, g, 0, 0))
	must(east.Ack(ctx, g, got[1].Receipt))
	east.awaitGrowth("group", "orders", "crew", "yet to acknowledge")
	east.awaitBreaches(1, "orders is stale in east: group crew is")
	west.awaitBreaches(1, "group crew@east")
	if q := west.queue("group", "orders", "crew@east"); q.Region != "east" || q.Filter != "types=t scope=home" || west.streams("").Streams[0].Groups != 1 {
		t.Errorf("got %+v", q)
	}

	must(east.Ack(ctx, g, got[0].Receipt))
	east.wantEmpty("group", "orders", "crew")
	west.awaitEmpty("group", "orders", "crew@east")
	if err := east.DeleteGroup(ctx, g); err != nil {
		t.Fatal(err)
	}
	if left := east.queues("kind=group").Queues; len(left) > 0 {
		t.Errorf("got %+v", left)
	}
}
