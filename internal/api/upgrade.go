package api

import (
	"context"
	"net/http"

	"replicator/internal/base/wire"
)

func (s *server) postFinalize(x *exchange) error {
	after := x.query.after()
	if x.query.err != nil {
		return x.query.err
	}
	var upgrade wire.Upgrade
	if err := s.waitIf(x.Context(), true, func(ctx context.Context) (err error) {
		upgrade, err = s.region.FinalizeUpgrade(ctx, after)
		return err
	}); err != nil {
		return err
	}
	if upgrade.State == wire.UpgradePending {
		return x.sendJSON(http.StatusAccepted, "application/json", upgrade)
	}
	return x.answer(upgrade)
}
