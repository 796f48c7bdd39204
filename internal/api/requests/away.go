package requests

import (
	"fmt"
	"slices"
	"strings"

	"replicator/internal/base/member"
	"replicator/internal/base/wire"
	"replicator/internal/fold"
	"replicator/internal/fold/joins"
	"replicator/internal/fold/windows"
	"replicator/internal/rules"
)

// fewestToSpareOne is the smallest mesh that is still a majority without one member.
const fewestToSpareOne = 3

func (h *Handler) describeAbsences(p fold.Progress) (all []wire.Absence) {
	for _, a := range p.Absences {
		out := wire.Absence{
			Region: a.Member.Region, Since: a.Since.Time(), Held: h.Waiter.View().Held.Has(a.Member),
			LateEvents: a.Events, ChangedKeys: a.Keys, ChangedResults: a.Results,
		}
		if a.Until != 0 {
			out.Until = new(a.Until.Time())
		}
		all = append(all, out)
	}
	return all
}

// presentOnly names the windows and joins that go on without a member that is away.
func presentOnly(r *rules.Rules) (names []string) {
	for name, w := range r.Windows {
		if w.Timing.SkipAbsent {
			names = append(names, windows.RuleName(name))
		}
	}
	for name, j := range r.Joins {
		if j.Timing.SkipAbsent {
			names = append(names, joins.RuleName(name))
		}
	}
	slices.Sort(names)
	return names
}

// warnOfNoMajority names the settings that can have no effect in so small a mesh.
func warnOfNoMajority(r *rules.Rules, members int) (warnings []string) {
	if members >= fewestToSpareOne {
		return nil
	}
	why := fmt.Sprintf("with %d of at least %d regions there is no majority to go on without one", members, fewestToSpareOne)
	if r.SuspendAfter > 0 {
		warnings = append(warnings, "suspend_after: "+why+", so nobody is ever suspended")
	}
	for _, name := range presentOnly(r) {
		warnings = append(warnings, name+".wait_for: "+why+", so `present` waits for all")
	}
	return warnings
}

func warnOfAway(away member.Set) (warnings []string) {
	for _, m := range away {
		warnings = append(warnings, m.Region+" is away: it checks publishes by the old rules until it has heard of these, and its late events settle under the new ones")
	}
	return warnings
}

// warnOfSilence qualifies an answer that no majority has agreed to, if the region that gave it does not hear one.
func warnOfSilence(self string, s wire.Suspension, silent []string) []string {
	unheard := slices.DeleteFunc(slices.Clone(s.Present), func(m string) bool { return !slices.Contains(silent, m) })
	if s.State == wire.SuspensionChanged || len(unheard) == 0 {
		return nil
	}
	why := self + " does not hear " + strings.Join(unheard, ", ")
	if s.State == wire.SuspensionDryRun {
		return []string{why + ", which settling would still wait for"}
	}
	heard, all := len(s.Present)-len(unheard), len(s.Present)+len(s.Away)
	if 2*heard > all {
		return nil
	}
	return []string{why + ", so this answer may be out of date; ask a region that reaches a majority"}
}

// unlessWrittenBy qualifies the claim that a key does not exist.
func unlessWrittenBy(missing []string) string {
	if len(missing) == 0 {
		return ""
	}
	return "; a late write of " + strings.Join(missing, " or ") + " could still create it"
}
