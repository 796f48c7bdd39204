package demo

import (
	"context"
	"slices"

	"replicator/client"
)

func tellAgreement(ctx context.Context, s *story) error {
	want := 0
	for n := range s.placed {
		want += price(n)
	}
	digests, err := s.digests(ctx)
	if err != nil {
		return err
	}
	var first []order
	sameOrder, rightTotal := true, true
	for i, region := range regions {
		settled, err := readAll[order](ctx, s.clients[region], orders, &client.Query{Settled: true})
		if err != nil {
			return err
		}
		if i == 0 {
			first = settled
		}
		cents := 0
		for _, o := range settled {
			cents += o.Data.Cents
		}
		sameOrder = sameOrder && slices.Equal(settled, first)
		rightTotal = rightTotal && cents == want
		s.say("%-10s %d orders  $%d.%02d  digest %s", region, len(settled), cents/100, cents%100, digests[i].Digest)
	}
	if err := s.check(rightTotal, "each total is what the shop sold, to the cent: no repeat was counted"); err != nil {
		return err
	}
	if err := s.check(sameOrder, "all regions give the orders in one settled order"); err != nil {
		return err
	}
	return s.check(len(slices.Compact(digests)) == 1, "the three digests are equal")
}
