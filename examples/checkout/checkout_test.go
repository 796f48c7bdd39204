package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"replicator/client"
	"replicator/internal/node/localmesh/meshtest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newLedger(t *testing.T, account string, balance int64) ledger {
	l := ledger(filepath.Join(t.TempDir(), "ledger.json"))
	must(t, l.save(books{Balances: map[string]int64{account: balance}}))
	return l
}

func wantBalance(t *testing.T, l ledger, account string, want int64) {
	t.Helper()
	if b, err := l.load(); err != nil || b.Balances[account] != want {
		t.Errorf("%s should have %d: %+v, %v", account, want, b, err)
	}
}

func TestEachOrderIsDoneOrUndone(t *testing.T) {
	mesh, ctx := meshtest.Start(t, "sao-paulo", "virginia", "frankfurt"), t.Context()
	connect := func(region string) *client.Client {
		c, err := client.New([]string{mesh.URL(region)})
		must(t, err)
		t.Cleanup(c.Close)
		return c
	}
	money, goods, parcels := newLedger(t, "c-1", 10000), newLedger(t, "lamp", 5), newLedger(t, "", 0)
	var workers sync.WaitGroup
	t.Cleanup(workers.Wait)
	work := func(w client.Worker) {
		c := connect(w.Region)
		workers.Go(func() {
			if err := c.Work(ctx, w); !errors.Is(err, context.Canceled) {
				t.Error(err)
			}
		})
	}
	rules, err := os.ReadFile("rules.yaml")
	must(t, err)
	for _, region := range []string{"sao-paulo", "virginia", "frankfurt"} {
		_, err = connect(region).ApplyRules(ctx, rules, client.ApplyOptions{})
		must(t, err)
	}
	publish := func(region, kind, id string, data any) {
		e, err := client.Event{Source: "/shop", Type: kind, Subject: id, Data: data}.Encode()
		must(t, err)
		_, err = connect(region).Publish(ctx, "orders", []json.RawMessage{e})
		must(t, err)
	}
	await := func(id, state string, steps ...string) {
		t.Helper()
		home := connect("virginia")
		meshtest.Eventually(t, func() error {
			s, err := home.Saga(ctx, "checkout", id)
			if err == nil && (s.State != state || !slices.Equal([]string{s.Steps[0].State, s.Steps[1].State, s.Steps[2].State}, steps)) {
				err = fmt.Errorf("got %+v", s)
			}
			return err
		})
	}
	lamps := func(cents, quantity int64) order { return order{"c-1", cents, "lamp", quantity, "King Street 1"} }

	// Virginia knows of neither change when it charges, and when it claims.
	mesh.Isolate("sao-paulo")
	publish("virginia", "order.placed", "cancelled", lamps(1000, 1))
	publish("virginia", "order.placed", "moved", lamps(1000, 1))
	publish("sao-paulo", "order.cancelled", "cancelled", nil)
	publish("sao-paulo", "order.changed", "moved", order{"c-1", 1000, "lamp", 1, "Rua Augusta 10"})
	work(payments(money))
	work(stock(goods))
	work(shipping(parcels))
	await("cancelled", "running", "done", "done", "claiming")
	await("moved", "running", "done", "done", "claiming")
	wantBalance(t, money, "c-1", 8000)
	mesh.Heal()
	await("cancelled", "compensated", "compensated", "compensated", "failed")
	await("moved", "completed", "done", "done", "done")

	publish("virginia", "order.placed", "sold-out", lamps(2000, 5))
	await("sold-out", "compensated", "compensated", "failed", "pending")
	publish("virginia", "order.placed", "declined", lamps(9500, 1))
	await("declined", "compensated", "failed", "pending", "pending")

	// The refund does not wait for the stock.
	mesh.Isolate("frankfurt")
	publish("virginia", "order.placed", "cancelled-early", lamps(1000, 1))
	await("cancelled-early", "running", "done", "running", "pending")
	publish("virginia", "order.cancelled", "cancelled-early", nil)
	await("cancelled-early", "compensating", "compensated", "compensating", "pending")
	wantBalance(t, money, "c-1", 9000)
	mesh.Heal()
	await("cancelled-early", "compensated", "compensated", "compensated", "pending")

	wantBalance(t, goods, "lamp", 4)
	b, err := parcels.load()
	if sent := slices.Collect(maps.Values(b.Parcels)); err != nil || !slices.Equal(sent, []parcel{{"moved", "Rua Augusta 10"}}) {
		t.Errorf("shipped %v, %v", sent, err)
	}
}

func TestCallsMayRepeatAndComeInAnyOrder(t *testing.T) {
	for calls, want := range map[string]int64{"cc": 70, "crr": 100, "crc": 100, "rc": 100, "rcr": 100} {
		l := newLedger(t, "c-1", 100)
		types := map[rune]string{'c': "payment.charge", 'r': "payment.refund"}
		refunded := false
		for _, call := range calls {
			_, err := payments(l).Handlers[types[call]](t.Context(), client.Command{CommandKey: "k", Start: []byte(`{"customer":"c-1","cents":30}`)})
			if late := refunded && call == 'c'; errors.Is(err, client.ErrFailed) != late || (err != nil) != late {
				t.Errorf("in %s, %c gave %v", calls, call, err)
			}
			refunded = refunded || call == 'r'
		}
		wantBalance(t, l, "c-1", want)
	}
}
