package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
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
	shop, money, goods := connect("sao-paulo"), newLedger(t, "c-1", 10000), newLedger(t, "lamp", 3)
	var workers sync.WaitGroup
	t.Cleanup(workers.Wait)
	for _, w := range []client.Worker{payments(money), stock(goods)} {
		c := connect(w.Region)
		workers.Go(func() {
			if err := c.Work(ctx, w); !errors.Is(err, context.Canceled) {
				t.Error(err)
			}
		})
	}
	rules, err := os.ReadFile("rules.yaml")
	must(t, err)
	_, err = shop.ApplyRules(ctx, rules, client.ApplyOptions{})
	must(t, err)
	publish := func(kind, id string, data any) {
		e, err := client.Event{Source: "/shop", Type: kind, Subject: id, Data: data}.Encode()
		must(t, err)
		_, err = shop.Publish(ctx, "orders", []json.RawMessage{e})
		must(t, err)
	}
	await := func(id, state string, reserves, refunds int) {
		t.Helper()
		meshtest.Eventually(t, func() error {
			s, err := shop.Saga(ctx, "checkout", id)
			if err == nil && (s.State != state || s.Steps[1].Attempts != reserves || s.Steps[0].Compensations != refunds) {
				err = fmt.Errorf("got %+v", s)
			}
			return err
		})
	}

	publish("order.placed", "bought", order{"c-1", 2000, "lamp", 2})
	await("bought", "completed", 1, 0)
	publish("order.placed", "sold-out", order{"c-1", 2000, "lamp", 2})
	await("sold-out", "compensated", 1, 1)
	publish("order.placed", "declined", order{"c-1", 9000, "lamp", 1})
	await("declined", "compensated", 0, 0)

	mesh.Isolate("frankfurt")
	publish("order.placed", "cancelled", order{"c-1", 1000, "lamp", 1})
	await("cancelled", "running", 1, 0)
	wantBalance(t, money, "c-1", 7000)
	publish("order.cancelled", "cancelled", nil)
	await("cancelled", "compensating", 1, 0)
	mesh.Heal()
	await("cancelled", "compensated", 1, 1)

	wantBalance(t, money, "c-1", 8000)
	wantBalance(t, goods, "lamp", 1)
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
