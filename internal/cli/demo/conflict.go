package demo

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"replicator/client"
)

const orderRules = `
streams:
  orders:
    conflicts:
      policy: type-priority
      order: [order.cancelled, order.address_changed]
      terminal: [order.cancelled, order.locked]
      compensate: {order.address_changed: order.address_change_rejected}
`

const (
	contested = "order-42"
	cancelID  = "cancel-42"
	changeID  = "move-42"
)

// write is what the story reads of a write or a compensation.
type write struct {
	ID      string `json:"id"`
	Type    string `json:"type"`
	Subject string `json:"subject"`
	Cause   string `json:"causationid"`
}

func tellConflict(ctx context.Context, s *story) error {
	s.say("New rules, applied in Frankfurt alone, key the orders and let a cancel beat a change of address.")
	s.say("They leave out suspend_after, so from here on settling waits for every region.")
	if _, err := s.clients[frankfurt].ApplyRules(ctx, []byte(orderRules), client.ApplyOptions{}); err != nil {
		return err
	}
	err := s.await(ctx, func() (bool, error) {
		for _, region := range regions {
			_, err := s.clients[region].Key(ctx, orders, contested, client.KeyQuery{Settled: true})
			if refused, ok := errors.AsType[*client.Error](err); ok && refused.Status == http.StatusNotFound {
				return false, nil // the rules are not in force there yet
			} else if err != nil {
				return false, err
			}
		}
		return true, nil
	}, "every region has computed the keys from its history, and knows %s", contested)
	if err != nil {
		return err
	}

	s.mesh.Isolate(saoPaulo)
	s.say("São Paulo is cut off. Virginia cancels %s, and then the customer changes its address in São Paulo.", contested)
	if _, err := s.amend(ctx, virginia, cancelID, "order.cancelled", map[string]string{"reason": "fraud"}); err != nil {
		return err
	}
	change, err := s.amend(ctx, saoPaulo, changeID, "order.address_changed", map[string]string{"address": "Rua Augusta 10"})
	if err != nil {
		return err
	}
	current, settled, err := s.current(ctx, saoPaulo, client.KeyQuery{})
	if err != nil {
		return err
	}
	if err := s.check(current.ID == changeID && !settled, "São Paulo shows the new address, marked as provisional"); err != nil {
		return err
	}

	s.mesh.Heal()
	s.say("The links come back.")
	return tellOutcome(ctx, s, change.Cursor)
}

func tellOutcome(ctx context.Context, s *story, after string) error {
	cancelled, recorded, compensated := true, true, true
	for _, region := range regions {
		current, _, err := s.current(ctx, region, client.KeyQuery{Settled: true, After: after})
		if err != nil {
			return err
		}
		page, err := s.clients[region].Conflicts(ctx, client.ConflictsQuery{Resolved: true, After: after})
		if err != nil {
			return err
		}
		todo, err := readAll[write](ctx, s.clients[region], "sys.compensations", &client.Query{Home: true, After: after})
		if err != nil {
			return err
		}
		s.say("%-10s %s  conflicts recorded: %d  compensations to make here: %d", region, current.Type, len(page.Conflicts), len(todo))
		cancelled = cancelled && current.ID == cancelID
		recorded = recorded && len(page.Conflicts) == 1 && page.Conflicts[0].Key == contested && len(page.Conflicts[0].Events) == 2
		if region != saoPaulo {
			compensated = compensated && len(todo) == 0
		} else {
			compensated = compensated && len(todo) == 1 && todo[0] == write{todo[0].ID, "order.address_change_rejected", contested, changeID}
		}
	}
	if err := s.check(cancelled, "the order is cancelled everywhere, although the change came later"); err != nil {
		return err
	}
	if err := s.check(recorded, "every region has one record of the conflict, with both writes"); err != nil {
		return err
	}
	return s.check(compensated, "there is one compensation, at home in São Paulo, so the customer is told once")
}

// amend publishes a write to the contested order.
func (s *story) amend(ctx context.Context, region, id, kind string, data any) (client.Receipt, error) {
	e, err := client.Event{ID: id, Source: "/shop", Type: kind, Subject: contested, Data: data}.Encode()
	if err != nil {
		return client.Receipt{}, err
	}
	return s.clients[region].Publish(ctx, orders, []json.RawMessage{e})
}

// current returns the write that a region holds for the contested order.
func (s *story) current(ctx context.Context, region string, q client.KeyQuery) (w write, settled bool, err error) {
	key, err := s.clients[region].Key(ctx, orders, contested, q)
	if err == nil {
		err = json.Unmarshal(key.Event, &w)
	}
	return w, key.Settled, err
}
