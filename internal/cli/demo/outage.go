package demo

import (
	"context"
	"slices"

	"replicator/client"
)

func tellOutage(ctx context.Context, s *story) error {
	const each, twins = 4000, 250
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

	err = s.await(ctx, func() (bool, error) {
		status, err := s.clients[saoPaulo].Status(ctx)
		down := slices.ContainsFunc(status.Peers, func(p client.Peer) bool { return p.Region == frankfurt && p.State == "down" })
		return down && slices.Contains(status.WaitingFor, frankfurt), err
	}, "São Paulo reports that Frankfurt is down, and that settling waits for it")
	if err != nil {
		return err
	}
	digests, err := s.digests(ctx)
	if err != nil {
		return err
	}
	moved := slices.ContainsFunc(digests, func(d client.Digest) bool { return d.Events != uint64(settledBefore) })
	return s.check(!moved, "no region settles anything that Frankfurt could still come before")
}
