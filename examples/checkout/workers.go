package main

import (
	"context"
	"encoding/json"
	"fmt"

	"replicator/client"
)

// order is the data of order.placed and order.changed.
type order struct {
	Customer string `json:"customer"`
	Cents    int64  `json:"cents"`
	Item     string `json:"item"`
	Quantity int64  `json:"quantity"`
	Address  string `json:"address"`
}

func payments(l ledger) client.Worker {
	return client.Worker{Stream: "payments", Region: "virginia", Group: "workers", Handlers: map[string]client.Handler{
		"payment.charge": do(l, func(o order) (string, int64) { return o.Customer, o.Cents }),
		"payment.refund": undo(l),
	}}
}

func stock(l ledger) client.Worker {
	return client.Worker{Stream: "stock", Region: "frankfurt", Group: "workers", Handlers: map[string]client.Handler{
		"stock.reserve": do(l, func(o order) (string, int64) { return o.Item, o.Quantity }),
		"stock.release": undo(l),
	}}
}

// shipping sends the parcel to the address that the order had when the saga claimed it.
func shipping(l ledger) client.Worker {
	send := func(_ context.Context, cmd client.Command) (any, error) {
		var o order
		if err := json.Unmarshal(cmd.Current, &o); err != nil {
			return nil, fmt.Errorf("%w: the order cannot be read: %w", client.ErrFailed, err)
		}
		return nil, l.ship(cmd.CommandKey, parcel{cmd.Subject, o.Address})
	}
	return client.Worker{Stream: "shipping", Region: "frankfurt", Group: "workers", Handlers: map[string]client.Handler{"parcel.send": send}}
}

func do(l ledger, need func(order) (account string, amount int64)) client.Handler {
	return func(_ context.Context, cmd client.Command) (any, error) {
		var o order
		if err := json.Unmarshal(cmd.Start, &o); err != nil {
			return nil, fmt.Errorf("%w: the order cannot be read: %w", client.ErrFailed, err)
		}
		account, amount := need(o)
		return l.take(cmd.CommandKey, account, amount)
	}
}

func undo(l ledger) client.Handler {
	return func(_ context.Context, cmd client.Command) (any, error) { return nil, l.giveBack(cmd.CommandKey) }
}
