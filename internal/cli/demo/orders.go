package demo

import (
	"context"
	"fmt"

	"replicator/client"
)

const orders = "orders"

type amount struct {
	Cents int `json:"cents"`
}

// order is an event of the orders stream, as it is read back.
type order struct {
	ID     string `json:"id"`
	Origin string `json:"originregion"`
	Data   amount `json:"data"`
}

func price(number int) int { return 500 + number*37%9500 }

// place publishes count new orders in a region.
func (s *story) place(ctx context.Context, region string, count int) (client.Receipt, error) {
	s.placed += count
	return s.send(ctx, region, s.placed-count, count)
}

// send publishes the orders numbered from first. One number always gives the same event.
func (s *story) send(ctx context.Context, region string, first, count int) (client.Receipt, error) {
	publisher := s.clients[region].NewPublisher(orders, client.PublisherOptions{})
	var addErr error
	for n := first; n < first+count && addErr == nil; n++ {
		id := fmt.Sprint("order-", n)
		addErr = publisher.Add(ctx, client.Event{ID: id, Source: "/shop", Type: "order.placed", Subject: id, Data: amount{price(n)}})
	}
	receipt, err := publisher.Close(ctx)
	if addErr != nil {
		return receipt, addErr
	}
	return receipt, err
}

// awaitSettled waits until every region has settled as many events as were placed.
func (s *story) awaitSettled(ctx context.Context) error {
	return s.await(ctx, func() (bool, error) {
		digests, err := s.digests(ctx)
		for _, d := range digests {
			if d.Events != uint64(s.placed) {
				return false, nil
			}
		}
		return err == nil, err
	}, "every region has settled exactly %d orders", s.placed)
}
