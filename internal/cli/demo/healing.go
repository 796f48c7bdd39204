package demo

import (
	"context"
	"slices"
	"time"

	"replicator/client"
)

func tellHealing(ctx context.Context, s *story) error {
	const reportEvery = 500 * time.Millisecond
	s.mesh.Heal()
	s.say("The links come back. Each is held to %d events a second, so the backlog drowns nobody.", linkRate)
	var (
		query    client.Query
		ids      = map[string]bool{}
		read     int
		reported time.Time
	)
	err := s.await(ctx, func() (bool, error) {
		more, err := readAll[order](ctx, s.clients[frankfurt], orders, &query)
		for _, o := range more {
			ids[o.ID] = true
		}
		read += len(more)
		done := len(ids) >= s.placed
		if len(more) > 0 && (done || time.Since(reported) >= reportEvery) {
			s.say("Frankfurt holds %5d of %d orders", len(ids), s.placed)
			reported = time.Now()
		}
		return done, err
	}, "Frankfurt has caught up")
	if err != nil {
		return err
	}
	if err := s.check(read == s.placed, "a reader that followed the catch-up got each order once"); err != nil {
		return err
	}
	if err := s.awaitSettled(ctx); err != nil {
		return err
	}
	return s.await(ctx, func() (bool, error) {
		status, err := s.clients[saoPaulo].Status(ctx)
		isBack := slices.ContainsFunc(status.Absences, func(a client.Absence) bool {
			return a.Region == frankfurt && a.Until != nil && a.LateEvents == outageOrders
		})
		return isBack && len(status.Away) == 0, err
	}, "Frankfurt is readmitted by itself, and its %d orders have settled late", outageOrders)
}
