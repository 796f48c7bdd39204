package demo

import (
	"context"

	"replicator/client"
)

func tellWrites(ctx context.Context, s *story) error {
	const each, again = 500, 100
	s.say("A shop takes %d orders in each region. A region answers once they are on its own disk.", each)
	var last client.Receipt
	for _, region := range regions {
		var err error
		last, err = s.place(ctx, region, each)
		if err != nil {
			return err
		}
	}
	seen, err := readAll[order](ctx, s.clients[saoPaulo], orders, &client.Query{After: last.Cursor})
	if err != nil {
		return err
	}
	fromFrankfurt := 0
	for _, o := range seen {
		if o.Origin == frankfurt {
			fromFrankfurt++
		}
	}
	if err := s.check(fromFrankfurt == each, "with Frankfurt's receipt, a reader in São Paulo sees its %d orders", each); err != nil {
		return err
	}
	if err := s.awaitSettled(ctx); err != nil {
		return err
	}

	s.say("A client that missed its answer sends %d of São Paulo's orders again, to Virginia.", again)
	receipt, err := s.send(ctx, virginia, 0, again)
	if err != nil {
		return err
	}
	return s.check(receipt.Accepted == 0 && receipt.Duplicates == again, "Virginia knows all %d as duplicates, and stores none", again)
}
