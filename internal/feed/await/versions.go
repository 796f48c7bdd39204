package await

import (
	"cmp"
	"context"
	"time"

	"replicator/internal/base/member"
	"replicator/internal/base/problem"
	"replicator/internal/mesh/versions"
)

// AwaitVersions waits until a level is in force, for a request that needs it. Only a mesh that is being
// founded can get there by itself; any other refuses at once, with the advice to switch. what names the need.
func (w *Waiter) AwaitVersions(ctx context.Context, need versions.Level, what string, limit time.Duration) error {
	var unheard member.Set
	var readErr error
	decided, err := w.Until(ctx, limit, true, func() bool {
		p := w.Fold.Progress()
		if len(p.Heads) > 0 {
			return true
		}
		var level versions.Level
		level, unheard, readErr = versions.Founding(w.Journal, p.Roster.Members)
		return readErr != nil || len(unheard) < len(p.Roster.Members) && !level.Covers(need)
	})
	switch {
	case w.Fold.Progress().Versions.InForce.Covers(need):
		return nil
	case err != nil || readErr != nil:
		return cmp.Or(err, readErr)
	case !decided:
		return problem.New(problem.Timeout, "%s needs %s, and the new mesh has yet to settle its first record: it waits for %s; nothing was done, so try again",
			what, need, cmp.Or(unheard.String(), "its fold"))
	}
	return problem.New(problem.Conflict, "%s needs %s; upgrade every region, and run `replicator upgrade finalize`", what, need)
}
