package demo

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"replicator/client"
)

var (
	tenants = []string{tenant, "globex", "initech", "umbrella"}
	streets = []string{"Rua Augusta", "King Street", "Zeil"}
)

func regionOf(n int) string { return regions[n%len(regions)] }

// race publishes in two regions at once. Nearly always neither has heard of the other's write.
func (m *Mesh) race(ctx context.Context, n int, stream string, first, second client.Event) error {
	other := make(chan error, 1)
	go func() { other <- m.publish(ctx, regionOf(n+1), stream, second) }()
	err := m.publish(ctx, regionOf(n), stream, first)
	return errors.Join(err, <-other)
}

func (m *Mesh) takeOrder(ctx context.Context, n int) error {
	const firstNumber, contestEvery, repeatEvery = 100_000, 40, 25
	id := fmt.Sprint("order-", firstNumber+n)
	placed := client.Event{ID: id, Source: "/shop", Type: "order.placed", Subject: id, Data: amount{price(n * 53)}}
	if n%repeatEvery == 1 {
		// A client that fails over makes twins.
		return m.race(ctx, n, orders, placed, placed)
	}
	if err := m.publish(ctx, regionOf(n), orders, placed); err != nil || n%contestEvery != 5 {
		return err
	}
	id = fmt.Sprint("order-", firstNumber+n-3)
	return m.race(ctx, n, orders,
		client.Event{ID: "cancel-" + id, Source: "/support", Type: "order.cancelled", Subject: id, Data: map[string]string{"reason": "asked by the customer"}},
		client.Event{ID: "move-" + id, Source: "/shop", Type: "order.address_changed", Subject: id, Data: map[string]string{"address": fmt.Sprint(streets[n%len(streets)], " ", 1+n%90)}})
}

// accountEditor keeps a few conflicts open for review, and replaces slowly those that are resolved.
func (m *Mesh) accountEditor() func(context.Context, int) error {
	const wanted, slowEvery = 3, 20
	filled := false
	return func(ctx context.Context, n int) error {
		if filled && n%slowEvery != 0 {
			return nil
		}
		// Conflicts open only as writes settle, so those made during a partition would go uncounted.
		status, err := m.clients[virginia].Status(ctx)
		if err != nil || slices.ContainsFunc(status.Peers, isDown) {
			return err
		}
		open, err := m.clients[virginia].Conflicts(ctx, client.ConflictsQuery{Stream: "accounts", Limit: wanted})
		if err != nil || len(open.Conflicts) == wanted {
			filled = filled || err == nil
			return err
		}
		account := fmt.Sprint("account-", 2040+n)
		edit := func(source, plan string, limit int) client.Event {
			return client.Event{ID: account + "-" + plan, Source: source, Type: "account.updated", Subject: account,
				Data: map[string]any{"owner": tenants[n%len(tenants)], "plan": plan, "credit_limit": limit, "currency": "USD"}}
		}
		return m.race(ctx, n, "accounts", edit("/sales", "enterprise", 50_000), edit("/support", "team", 5_000+500*(n%9)))
	}
}

func isDown(p client.Peer) bool { return p.State == "down" }

// apiCall is the usage of a tenant whose demand rises and falls over a few minutes.
func apiCall(at time.Time) client.Event {
	who := min(rand.IntN(len(tenants)), rand.IntN(len(tenants)+2))
	demand := 1.5 + math.Sin(float64(at.Unix())/40+float64(2*who))
	tokens := int(demand * float64(300+rand.IntN(400)))
	return client.Event{Source: "/gateway", Type: "api.call", Subject: tenants[who], Time: at,
		Data: map[string]any{"tokens": tokens, "dollars": dollars(tokens * 15_250)}}
}

// meterThePast publishes a few minutes of past usage, so that the charts have something to show from the start.
func (m *Mesh) meterThePast(ctx context.Context) error {
	const past, gap = 3 * time.Minute, 500 * time.Millisecond
	now := time.Now().UTC()
	for _, region := range regions {
		var calls []client.Event
		for ago := past; ago > 0; ago -= gap {
			calls = append(calls, apiCall(now.Add(-ago)))
		}
		if err := m.publish(ctx, region, "usage", calls...); err != nil {
			return err
		}
	}
	return nil
}

func (m *Mesh) meterUsage(ctx context.Context, n int) error {
	const lateEvery, lateBy = 60, 40 * time.Second
	for i, region := range regions {
		at := time.Now().UTC()
		if i == 0 && n%lateEvery == 10 {
			at = at.Add(-lateBy)
		}
		if err := m.publish(ctx, region, "usage", apiCall(at)); err != nil {
			return err
		}
	}
	return nil
}

// showAd has one ad in four clicked, two rounds later and in another region.
func (m *Mesh) showAd(ctx context.Context, n int) error {
	ad := func(kind string, bid int) client.Event {
		return client.Event{ID: fmt.Sprint(kind, "-", bid), Source: "/ads", Type: "ad." + kind, Subject: fmt.Sprint("campaign-", 1+bid%5), Data: map[string]int{"bid": bid}}
	}
	if err := m.publish(ctx, regionOf(n), "ads", ad("shown", n)); err != nil || n%4 != 2 {
		return err
	}
	return m.publish(ctx, regionOf(n), "ads", ad("clicked", n-2))
}

// checkOut starts the saga. Of five orders one is sold out, and one is cancelled in another region at the same moment.
func (m *Mesh) checkOut(ctx context.Context, n int) error {
	items := []string{"kettle", soldOut, "grinder", "scale", "teapot"}
	id := fmt.Sprint("order-", 500_000+n)
	bought := purchase{amount{price(n * 71)}, items[n%len(items)], fmt.Sprint(streets[n%len(streets)], " ", 1+n%90)}
	start := client.Event{ID: id, Source: "/shop", Type: "order.checked_out", Subject: id, Data: bought}
	if n%len(items) != 2 {
		return m.publish(ctx, regionOf(n), orders, start)
	}
	return m.race(ctx, n, orders, start, client.Event{ID: "cancel-" + id, Source: "/support", Type: "order.cancelled", Subject: id})
}
