package freshness_test

import (
	"fmt"
	"strings"
	"testing"

	"replicator/internal/base/wire"
	"replicator/internal/node/localmesh/meshtest"
)

func TestACutLinkGrowsStaleAlsoAfterARestart(t *testing.T) {
	t.Parallel()
	m := meshtest.Start(t, "east", "west")
	east, west := at(t, m.URL("east")), at(t, m.URL("west"))
	east.apply("streams: {orders: {freshness: 500ms}, idle: {freshness: 1h}}")
	west.publish("orders", "1", "t")
	await(t, func() (any, bool) {
		s := east.status()
		return s, s.Peers[0].Digest == wire.DigestAgrees && s.Peers[0].EventsPerSecond > 0 && s.EventsPerSecond == 0 && s.UnsettledEvents == 0
	})
	east.awaitEmpty("link", "", "west")

	m.Partition("east", "west")
	east.awaitGrowth("link", "", "west", "west cannot be heard")
	east.wantEmpty("fold", "", "east")
	east.publish("orders", "2", "t")
	east.awaitGrowth("fold", "orders", "east", "settling waits for west")
	east.wantEmpty("fold", "idle", "east")
	east.awaitBreaches(1, "orders is stale in east: the link from west is", "west cannot be heard")
	if s := east.status(); s.TimeInQueueSeconds == 0 || s.Peers[0].Digest != wire.DigestUnknown {
		t.Errorf("got %+v", s)
	}

	// The last batch is all that a restart knows, and may have come a beat after the last heartbeat.
	var before wire.Queue
	await(t, func() (any, bool) {
		before = east.queue("link", "", "west")
		return before, before.TimeInQueueSeconds > 2.5
	})
	if err := m.Restart("east"); err != nil {
		t.Fatal(err)
	}
	east = at(t, m.URL("east"))
	if after := east.queue("link", "", "west"); after.TimeInQueueSeconds < before.TimeInQueueSeconds-1.5 {
		t.Errorf("a restart made %+v of %+v", after, before)
	}
	east.awaitBreaches(1)
	m.Heal()
	east.awaitEmpty("link", "orders", "west")
	east.awaitEmpty("fold", "", "east")
	east.awaitBreaches(0)
}

func TestAlarmsAreBoundedWhenEveryStreamIsStale(t *testing.T) {
	t.Parallel()
	m := meshtest.Start(t, "east", "west")
	east, rules := at(t, m.URL("east")), "streams:\n"
	for i := range 1000 {
		rules += fmt.Sprintf("  s%d: {freshness: 1ms}\n", i)
	}
	east.apply(rules)
	m.Partition("east", "west")
	east.awaitBreaches(11, "990 more over the target")
	if s := east.status(); len(s.Behind) != 20 || s.MoreBehind < 980 {
		t.Errorf("%d behind, and %d more", len(s.Behind), s.MoreBehind)
	}
	m.Heal()
	east.awaitBreaches(0)
}

func TestAStreamStaysFreshWhileAThirdRegionRelays(t *testing.T) {
	t.Parallel()
	m := meshtest.Start(t, "east", "north", "west")
	east := at(t, m.URL("east"))
	east.apply("streams: {orders: {freshness: 2s}}")
	m.Partition("east", "west")
	await(t, func() (any, bool) {
		whole, orders := east.queue("link", "", "west"), east.queue("link", "orders", "west")
		return []wire.Queue{whole, orders}, whole.TimeInQueueSeconds > 2 && strings.Contains(whole.Why, "another region relays") && orders.TimeInQueueSeconds == 0
	})
	m.Isolate("west")
	east.awaitBreaches(1, "orders is stale in east: the link from west is", "west cannot be heard")
}
