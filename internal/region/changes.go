package region

import (
	"cmp"
	"context"
	"strconv"

	"replicator/internal/api/access"
	"replicator/internal/base/wire"
	"replicator/internal/fold"
)

// authorOf returns the name that a record of the call's change carries.
func authorOf(ctx context.Context) string { return access.CallerOf(ctx).Name }

// Changes returns one page of the changes of rules, members and versions that have taken effect.
func (r *Region) Changes(ctx context.Context, page string, limit int, after After) (out wire.Changes, _ error) {
	from, err := strconv.ParseUint(cmp.Or(page, "1"), 10, 63)
	if err != nil {
		return out, errPage
	}
	if err := cmp.Or(checkLimit(limit), r.await(ctx, after, true)); err != nil {
		return out, err
	}
	limit = cmp.Or(limit, DefaultLimit)
	err = r.fold.View(func(v fold.View) (err error) {
		out.Changes, err = v.Changes(from, limit+1)
		return err
	})
	if len(out.Changes) > limit {
		out.Changes, out.Next = out.Changes[:limit], strconv.FormatUint(out.Changes[limit].Number, 10)
	}
	return out, r.watch(err)
}
