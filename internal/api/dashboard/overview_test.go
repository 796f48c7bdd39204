package dashboard_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"replicator/client"
	"replicator/internal/api"
	"replicator/internal/base/wire"
	"replicator/internal/config"
	"replicator/internal/node"
	"replicator/internal/node/localmesh"
	"replicator/internal/node/localmesh/meshtest"
)

func clientOf(t *testing.T, url string, options ...client.Option) *client.Client {
	t.Helper()
	c, err := client.New([]string{url}, options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

// placeOrders publishes the orders from first up to, but not including, end.
func placeOrders(t *testing.T, c *client.Client, stream string, first, end int) client.Receipt {
	t.Helper()
	var events []json.RawMessage
	for i := first; i < end; i++ {
		events = append(events, fmt.Appendf(nil, `{"specversion":"1.0","id":"%d","source":"/shop","type":"order.placed","subject":"o-%d","data":{"total":%d.50,"currency":"EUR"}}`, i, i, 10+i*7%90))
	}
	receipt, err := c.Publish(t.Context(), stream, events)
	if err != nil {
		t.Fatal(err)
	}
	return receipt
}

func TestARegionIsCutAndHealed(t *testing.T) {
	t.Parallel()
	var m *localmesh.Mesh
	var isCut atomic.Bool
	demo := &api.Demo{
		State: func() wire.Demo {
			return wire.Demo{Regions: []wire.DemoRegion{{Name: "frankfurt"}, {Name: "sao-paulo", Cut: isCut.Load()}, {Name: "virginia"}}}
		},
		SetIsolated: func(region string, cut bool) error {
			isCut.Store(cut)
			if cut {
				m.Isolate(region)
			} else {
				m.Heal()
			}
			return nil
		},
	}
	m = meshtest.StartTuned(t, func(o *node.Options) {
		// With the limit, catching up outlasts the test's patience, so a slow browser cannot miss it.
		o.Demo, o.Config.Links.MaxEventsPerSecond = demo, 60
	}, "frankfurt", "sao-paulo", "virginia")
	b := open(t, m.URL("frankfurt"), "")
	b.see("h1", "Everything is up to date")
	b.shoot("overview-calm")

	const far = `[data-region="sao-paulo"]`
	b.click(far+" button", "Cut")
	b.see("h1", "frankfurt cannot hear sao-paulo")
	b.see(far, "Down")
	b.see(".queues", "Link from sao-paulo")
	b.see(`[data-region="virginia"]`, "Up")
	placeOrders(t, clientOf(t, m.URL("frankfurt")), "orders", 0, 5)
	b.see(".verdict", "5 events wait to settle")
	b.see(".alarms", "Mend the network")
	for i, c := 10, clientOf(t, m.URL("sao-paulo")); i < 5000; i += 50 {
		placeOrders(t, c, "orders", i, i+50)
	}
	b.shoot("overview-cut")

	b.click(far+" button", "Heal")
	b.see("h1", "Catching up with sao-paulo")
	b.see(far, "left")
	b.see(".verdict", "In about")
	b.until(`[...document.querySelectorAll(".queues tr")].some((row) => /^Settling.*left/s.test(row.innerText))`)
	b.see("footer", "later events are not compared yet")
	b.miss("footer", "All agree")
	b.see("footer", "Agree up to")
	b.shoot("overview-catching-up")
	for _, region := range []string{"frankfurt", "virginia"} {
		m.Node(region).SetLimits(config.Links{})
	}
	b.see("h1", "Everything is up to date")
	b.see("footer", "All agree")
}

func TestALostConnectionIsSaidAndMended(t *testing.T) {
	t.Parallel()
	m := meshtest.Start(t, "eu")
	b := open(t, m.URL("eu"), "")
	b.see("h1", "Everything is up to date")
	b.shoot("overview-alone")
	if calls := b.requested("/demo"); len(calls) > 0 || b.count(".region button") > 0 {
		t.Errorf("outside the demo, the page has its buttons or has called %v", calls)
	}

	b.allow(`net::ERR_|status of 503`)
	if err := m.Stop("eu"); err != nil {
		t.Fatal(err)
	}
	b.see("#connection", "What you see is from")
	b.see("[data-stale] h1", "No news from eu")
	b.shoot("overview-lost")
	if err := m.Restart("eu"); err != nil {
		t.Fatal(err)
	}
	b.see("body:not([data-stale]) h1", "Everything is up to date")
	b.miss("#connection", "Connection lost")
}

func TestALimitedTokenSeesItsPartWithoutErrors(t *testing.T) {
	t.Parallel()
	m := startWithTokens(t, "eu", "us")
	admin := clientOf(t, m.URL("eu"), client.WithToken("admin-secret"))
	placeOrders(t, admin, "orders", 0, 1)
	placeOrders(t, admin, "salaries", 1, 2)
	b := open(t, m.URL("eu"), "")
	b.signIn("shop-secret")
	b.see("h1", "Your streams are up to date")
	b.see(`[data-region="us"]`, "Up")
	b.shoot("overview-limited")
	if text := eval[string](b, `document.querySelector("main").innerText`); strings.Contains(text, "0/s") || strings.Contains(text, "0 events") {
		t.Errorf("a count that is withheld is shown as 0:\n%s", text)
	}

	// Worse queues of another stream must not hide the token's own.
	if _, err := admin.ApplyRules(t.Context(), []byte("streams:\n  orders: {freshness: 2s}\n  salaries: {freshness: 1s}\n"), client.ApplyOptions{}); err != nil {
		t.Fatal(err)
	}
	cursor := placeOrders(t, admin, "salaries", 2, 3).Cursor
	for i := range 25 {
		if err := admin.SetConsumer(t.Context(), "salaries", client.Query{Consumer: fmt.Sprint("payroll-", i)}, cursor); err != nil {
			t.Fatal(err)
		}
	}
	if err := admin.SetConsumer(t.Context(), "orders", client.Query{Consumer: "billing"}, placeOrders(t, admin, "orders", 5, 6).Cursor); err != nil {
		t.Fatal(err)
	}
	placeOrders(t, admin, "salaries", 3, 4)
	placeOrders(t, admin, "orders", 4, 5)
	b.see("h1", "orders is stale")
	b.miss("main", "salaries")

	b.click("nav a", "Streams")
	b.see("td", "orders")
	b.miss("td", "salaries")
	b.click("td a", "orders")
	b.see(".tail li", "o-0")
}
