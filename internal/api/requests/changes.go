package requests

import (
	"cmp"
	"context"
	"strconv"

	"replicator/internal/base/wire"
	"replicator/internal/feed"
	"replicator/internal/feed/await"
	"replicator/internal/fold"
)

// Changes returns one page of the changes of rules, members and versions that have taken effect.
func (h *Handler) Changes(ctx context.Context, page string, limit int, after await.After) (out wire.Changes, _ error) {
	from, err := strconv.ParseUint(cmp.Or(page, "1"), 10, 63)
	if err != nil {
		return out, errPage
	}
	if err := cmp.Or(feed.CheckLimit(limit), h.Waiter.AwaitCursor(ctx, after, true)); err != nil {
		return out, err
	}
	limit = cmp.Or(limit, feed.DefaultLimit)
	err = h.Fold.View(func(v fold.View) (err error) {
		out.Changes, err = v.Changes(from, limit+1)
		return err
	})
	if len(out.Changes) > limit {
		out.Changes, out.Next = out.Changes[:limit], strconv.FormatUint(out.Changes[limit].Number, 10)
	}
	return out, h.StopIfDamaged(err)
}
