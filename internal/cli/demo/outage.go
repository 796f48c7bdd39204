package demo

import (
	"context"
	"slices"

	"replicator/client"
)

const (
	outageRules = "suspend_after: 2s"
	// outageOrders is how many each region takes during the outage.
	outageOrders = 4000
)

func tellOutage(ctx context.Context, s *story) error {
	const each, twins = outageOrders, 250
	s.say("One rule, %s, lets a majority settle without a region that keeps it waiting.", outageRules)
	// Each region answers once the rules are in force there.
	for _, region := range regions {
		if _, err := s.clients[region].ApplyRules(ctx, []byte(outageRules), client.ApplyOptions{}); err != nil {
			return err
		}
	}
	settledBefore := s.placed
	s.mesh.Isolate(frankfurt)
	s.say("Frankfurt's links go dead. Each region takes %d more orders.", each)
	accepted := 0
	for _, region := range regions {
		receipt, err := s.place(ctx, region, each)
		if err != nil {
			return err
		}
		accepted += receipt.Accepted
	}
	if err := s.check(accepted == each*len(regions), "all are accepted, in Frankfurt too"); err != nil {
		return err
	}

	s.say("A client fails over, and repeats in Frankfurt %d orders that São Paulo has just taken.", twins)
	receipt, err := s.send(ctx, frankfurt, settledBefore, twins)
	if err != nil {
		return err
	}
	if err := s.check(receipt.Accepted == twins, "Frankfurt cannot know, and accepts them: %d orders now exist twice", twins); err != nil {
		return err
	}

	return tellSuspension(ctx, s, uint64(settledBefore), uint64(s.placed-each))
}

// tellSuspension takes how many orders had settled before the outage, and how many the majority holds.
func tellSuspension(ctx context.Context, s *story, before, held uint64) error {
	err := s.await(ctx, func() (bool, error) {
		status, err := s.clients[saoPaulo].Status(ctx)
		return slices.Equal(status.Away, []string{frankfurt}), err
	}, "São Paulo and Virginia suspend Frankfurt, and report that it is away")
	if err != nil {
		return err
	}
	err = s.await(ctx, func() (bool, error) {
		digests, err := s.digests(ctx)
		return err == nil && digests[0].Events == held && digests[1] == digests[0], err
	}, "the two settle all %d orders that they hold, with one digest", held)
	if err != nil {
		return err
	}
	alone, err := s.clients[frankfurt].Digest(ctx)
	if err != nil {
		return err
	}
	return s.check(alone.Events == before, "Frankfurt is no majority, and settles nothing alone")
}
