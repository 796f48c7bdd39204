package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"

	"replicator/client"
)

const checkoutRules = billingRules + checkoutSaga

const checkoutSaga = `
sagas:
  checkout:
    start: {stream: checkouts, type: checkout.started}
    steps:
      - {name: pay, stream: payments, command: payment.charge, compensation: payment.refund, timeout: 30s, region: virginia}
      - {name: stock, stream: stock, command: stock.reserve, compensation: stock.release, timeout: 30s, region: frankfurt}
`

const (
	basket      = "basket-7"
	basketCents = 4990
)

// till adds up what the payment worker was asked to do.
type till struct{ charged, refunded, refunds atomic.Int64 }

func (t *till) workers() []client.Worker {
	return []client.Worker{
		{Stream: "payments", Region: virginia, Handlers: map[string]client.Handler{
			"payment.charge": func(_ context.Context, cmd client.Command) (any, error) {
				var due amount
				err := json.Unmarshal(cmd.Start, &due)
				t.charged.Add(int64(due.Cents))
				return due, err
			},
			"payment.refund": func(_ context.Context, cmd client.Command) (any, error) {
				var paid amount
				err := json.Unmarshal(cmd.Results["pay"], &paid)
				t.refunded.Add(int64(paid.Cents))
				t.refunds.Add(1)
				return paid, err
			},
		}},
		{Stream: "stock", Region: frankfurt, Handlers: map[string]client.Handler{
			"stock.reserve": func(context.Context, client.Command) (any, error) {
				return nil, fmt.Errorf("%w: out of stock", client.ErrFailed)
			},
		}},
	}
}

func tellCheckout(ctx context.Context, s *story) error {
	s.say("A saga takes the payment in Virginia, and then reserves the stock in Frankfurt, which has none.")
	if _, err := s.clients[saoPaulo].ApplyRules(ctx, []byte(checkoutRules), client.ApplyOptions{}); err != nil {
		return err
	}
	var (
		money   till
		workers sync.WaitGroup
	)
	ctx, stop := context.WithCancelCause(ctx)
	defer workers.Wait()
	defer stop(nil)
	for _, w := range money.workers() {
		workers.Go(func() { stop(s.clients[w.Region].Work(ctx, w)) })
	}
	start, err := client.Event{ID: basket, Source: "/shop", Type: "checkout.started", Subject: basket, Data: amount{basketCents}}.Encode()
	if err != nil {
		return err
	}
	if _, err := s.clients[saoPaulo].Publish(ctx, "checkouts", []json.RawMessage{start}); err != nil {
		return err
	}
	s.say("A customer in São Paulo checks out %s, for %d cents.", basket, basketCents)

	var saga client.Saga
	err = s.await(ctx, func() (bool, error) {
		for _, region := range regions {
			var err error
			saga, err = s.clients[region].Saga(ctx, "checkout", basket)
			if refused, ok := errors.AsType[*client.Error](err); ok && refused.Status == http.StatusNotFound {
				return false, nil
			} else if err != nil || saga.State != "compensated" {
				return false, err
			}
		}
		return true, nil
	}, "every region shows the saga as compensated")
	if err != nil {
		return errors.Join(err, context.Cause(ctx))
	}
	for _, e := range saga.Timeline {
		s.say("%-10s %s", e.Region, e.Type)
	}
	return s.check(money.charged.Load() == basketCents && money.refunded.Load() == basketCents && money.refunds.Load() == 1,
		"the customer got one refund, of the %d cents that were charged", basketCents)
}
