package dashboard_test

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"replicator/client"
)

// The backoff between compensations is at most the time-out, so a short one gets an instance stuck soon.
const checkoutRules = `
sagas:
  checkout:
    start: {stream: orders, type: order.placed}
    steps:
      - {name: pay, stream: work, command: payment.charge, compensation: payment.refund}
      - {name: stock, stream: work, command: stock.reserve}
  hasty:
    start: {stream: orders, type: order.rushed}
    steps:
      - {name: hold, stream: unread, command: seat.hold, compensation: seat.free, timeout: 10ms}
`

func TestFollowingAndRetryingSagas(t *testing.T) {
	t.Parallel()
	s := stage{t, startWithTokens(t, "eu")}
	s.apply(checkoutRules, "eu")
	b := open(t, s.URL("eu"), "#/sagas")
	b.signIn("reader-secret")
	b.see(".empty", "No saga has an instance")
	b.shoot("sagas-empty")

	eu := s.in("eu")
	var worker sync.WaitGroup
	succeed := func(context.Context, client.Command) (any, error) {
		return map[string]string{"receipt": "r-7"}, nil
	}
	worker.Go(func() {
		_ = eu.Work(t.Context(), client.Worker{Stream: "work", Region: "eu", Handlers: map[string]client.Handler{ // it ends with the test
			"payment.charge": succeed, "payment.refund": succeed,
			"stock.reserve": func(_ context.Context, c client.Command) (any, error) {
				if c.Subject == hostile {
					return nil, fmt.Errorf("no <img src=x> left: %w", client.ErrFailed)
				}
				return nil, nil
			},
		}})
	})
	t.Cleanup(worker.Wait)
	s.publish("eu", "orders", client.Event{Type: "order.placed", Subject: hostile}, client.Event{Type: "order.placed", Subject: "o-1"}, client.Event{Type: "order.rushed", Subject: "o-2"})
	b.seeRefreshed("tbody tr", "Completed")
	b.seeRefreshed("tbody tr", "Stuck")
	b.see(".notice", "needs a person")
	b.shoot("sagas")

	b.click("nav a", "Compensated")
	b.until(`document.querySelectorAll("tbody tr").length === 1`)
	b.click("td a", hostile)
	b.seeAsText("h1")
	b.see(".steps li", "2. stock Failed")
	const want = "order.placed payment.charge payment.charge.done stock.reserve stock.reserve.failed payment.refund payment.refund.done saga.compensated"
	if got := eval[string](b, `[...document.querySelectorAll(".timeline a")].map((a) => a.textContent).join(" ")`); got != want {
		t.Errorf("the timeline is\n%s, want\n%s", got, want)
	}
	b.click(".timeline .bad summary", "Data")
	b.awaitRefresh("/v1/sagas/checkout/")
	b.see(".timeline pre", "no <img src=x> left")
	b.shoot("saga")
	b.click(".timeline a", "saga.compensated")
	b.see("[data-page=trace] .lineage li", "The instance is now compensated")

	b.visit("#/sagas/hasty/o-2")
	b.see(".notice", "Your token cannot retry it")
	b.click("button", "Sign out")
	b.signIn("admin-secret")
	b.see("button", "Retry")
	b.shoot("saga-stuck")
	b.click("button", "Retry")
	b.click("dialog button", "Retry")
	b.seeRefreshed(".timeline li", "saga.retried")
	b.seeRefreshed(".timeline li", "attempt 11")
}
