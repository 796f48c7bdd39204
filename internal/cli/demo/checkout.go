package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"replicator/client"
)

const checkoutRules = billingRules + checkoutSaga

const checkoutSaga = `
sagas:
  checkout:
    start: {stream: orders, type: order.checked_out}
    abort_on: [order.cancelled]
    steps:
      - {name: pay, stream: payments, command: payment.charge, compensation: payment.refund}
      - {name: stock, stream: stock, command: stock.reserve, compensation: stock.release}
      - {name: ship, stream: shipping, command: parcel.send, claim: order.locked, region: frankfurt}
`

const (
	cancelledOrder, movedOrder = "order-A", "order-B"
	oldAddress, newAddress     = "Rua Augusta 10", "Zeil 7"
	purchaseCents              = 4990
	soldOut                    = "espresso machine"
)

// purchase is the value of an order that has been checked out.
type purchase struct {
	amount
	Item    string `json:"item"`
	Address string `json:"address"`
}

// shopWorkers returns the saga's workers, which tell did what each has done.
func shopWorkers(did func(cmd client.Command, p purchase)) []client.Worker {
	handle := func(_ context.Context, cmd client.Command) (any, error) {
		value := cmd.Start
		if cmd.Type == "parcel.send" {
			value = cmd.Current
		}
		var p purchase
		if err := json.Unmarshal(value, &p); err != nil {
			return nil, fmt.Errorf("%w: %w", client.ErrFailed, err)
		}
		if cmd.Type == "stock.reserve" && p.Item == soldOut {
			return nil, fmt.Errorf("%w: out of stock", client.ErrFailed)
		}
		did(cmd, p)
		return p, nil
	}
	workers := []client.Worker{{Stream: "shipping", Region: frankfurt, Handlers: map[string]client.Handler{"parcel.send": handle}}}
	for _, region := range regions {
		workers = append(workers,
			client.Worker{Stream: "payments", Region: region, Handlers: map[string]client.Handler{"payment.charge": handle, "payment.refund": handle}},
			client.Worker{Stream: "stock", Region: region, Handlers: map[string]client.Handler{"stock.reserve": handle, "stock.release": handle}})
	}
	return workers
}

// shop notes what the workers did.
type shop struct {
	*story
	mu      sync.Mutex
	done    map[string][]string // the types of the commands, by order
	parcels []string            // their addresses
}

func (s *shop) note(cmd client.Command, p purchase) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.done[cmd.Subject] = append(s.done[cmd.Subject], cmd.Type)
	if cmd.Type == "parcel.send" {
		s.parcels = append(s.parcels, p.Address)
	}
}

func (s *shop) did(order string, types ...string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Equal(s.done[order], types)
}

func tellCheckout(ctx context.Context, story *story) error {
	s := &shop{story: story, done: map[string][]string{}}
	s.say("A saga takes the payment, reserves the stock, claims the order's key, and only then ships.")
	if _, err := s.clients[saoPaulo].ApplyRules(ctx, []byte(checkoutRules), client.ApplyOptions{}); err != nil {
		return err
	}
	if err := s.changeAcrossACut(ctx); err != nil {
		return err
	}
	var workers sync.WaitGroup
	ctx, stop := context.WithCancelCause(ctx)
	defer workers.Wait()
	defer stop(nil)
	for _, w := range shopWorkers(s.note) {
		workers.Go(func() { stop(s.clients[w.Region].Work(ctx, w)) })
	}
	if err := s.awaitOutcomes(ctx); err != nil {
		return errors.Join(err, context.Cause(ctx))
	}
	refunded := s.did(cancelledOrder, "payment.charge", "stock.reserve", "stock.release", "payment.refund")
	if err := s.check(refunded, "the cancelled order got one refund, and no parcel"); err != nil {
		return err
	}
	shipped := s.did(movedOrder, "payment.charge", "stock.reserve", "parcel.send")
	return s.check(shipped && slices.Equal(s.parcels, []string{newAddress}), "the other went once, to its new address")
}

func (s *shop) changeAcrossACut(ctx context.Context) error {
	bought := purchase{amount{purchaseCents}, "kettle", oldAddress}
	moved := purchase{amount{purchaseCents}, "kettle", newAddress}
	event := func(kind, order string, data any) client.Event {
		return client.Event{ID: kind + "/" + order, Source: "/shop", Type: kind, Subject: order, Data: data}
	}
	s.mesh.Isolate(saoPaulo)
	s.say("São Paulo is cut off, and checks out %s and %s. Virginia cancels the first, and changes the second's address.", cancelledOrder, movedOrder)
	err := publish(ctx, s.clients[saoPaulo], orders, event("order.checked_out", cancelledOrder, bought), event("order.checked_out", movedOrder, bought))
	if err != nil {
		return err
	}
	return publish(ctx, s.clients[virginia], orders, event("order.cancelled", cancelledOrder, nil), event("order.address_changed", movedOrder, moved))
}

func (s *shop) awaitOutcomes(ctx context.Context) error {
	claiming := func(saga client.Saga) bool { return saga.Steps[2].State == "claiming" }
	err := s.await(ctx, func() (bool, error) {
		return s.shows(ctx, saoPaulo, map[string]func(client.Saga) bool{cancelledOrder: claiming, movedOrder: claiming})
	}, "São Paulo knows of neither change: it has charged both, and waits for its claims to settle")
	if err != nil {
		return err
	}
	s.mesh.Heal()
	s.say("The links come back.")
	ends := map[string]func(client.Saga) bool{
		cancelledOrder: func(saga client.Saga) bool { return saga.State == "compensated" },
		movedOrder:     func(saga client.Saga) bool { return saga.State == "completed" },
	}
	return s.await(ctx, func() (bool, error) {
		for _, region := range regions {
			if ended, err := s.shows(ctx, region, ends); !ended {
				return false, err
			}
		}
		return true, nil
	}, "every region shows %s as compensated, and %s as completed", cancelledOrder, movedOrder)
}

// shows reports whether a region has the instances of some orders, each as wanted.
func (s *shop) shows(ctx context.Context, region string, wanted map[string]func(client.Saga) bool) (bool, error) {
	for order, isAsWanted := range wanted {
		saga, err := s.clients[region].Saga(ctx, "checkout", order)
		if refused, ok := errors.AsType[*client.Error](err); ok && refused.Status == http.StatusNotFound {
			return false, nil
		}
		if err != nil || !isAsWanted(saga) {
			return false, err
		}
	}
	return true, nil
}
