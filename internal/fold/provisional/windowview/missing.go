package windowview

import (
	"slices"

	"replicator/internal/base/wire"
	"replicator/internal/fold"
	"replicator/windowing"
)

// addSilent adds to a result's missing members those that were last heard before its end. Without leases
// the fold counts them as idle until their suspension. It cannot go by when they were heard, which ticks decide, but a read can.
func addSilent(result wire.WindowResult, p fold.Progress, name string) wire.WindowResult {
	due := windowing.TimeOf(result.End).Add(p.Rules.Windows[name].Timing.OutOfOrder)
	for _, m := range p.Presence.Missing {
		heard := windowing.TimeAt(p.Heads.OfMember(m).Stamp)
		if heard.Before(due) && !result.Frozen && !slices.Contains(result.Missing, m.Region) {
			result.Missing = append(result.Missing, m.Region)
		}
	}
	slices.Sort(result.Missing)
	return result
}
