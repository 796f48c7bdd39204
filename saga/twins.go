package saga

import "slices"

// Disagreement says how two drivers have contradicted each other, or is empty.
//
// A leader that has not finished adopts what a second driver did: it completes
// if that one has, and otherwise undoes that one's commands with its own. Only
// what can no longer be reconciled needs a person, whose retry undoes it all.
func (in *Instance) Disagreement() string {
	if len(in.Tracks) < 2 {
		return ""
	}
	leader := in.Leader()
	overruled := slices.ContainsFunc(leader.Decisions, func(d Decision) bool { return d.Disagreed && in.retry(d.Attempt) != nil })
	switch {
	case leader.Last().Kind == FinishUndo && in.leftBehind():
		return "two regions started this saga, and one sent a command that the other has not undone"
	case overruled:
		return ""
	case slices.ContainsFunc(in.Tracks, func(t *Track) bool { return !t.Rule.Equal(leader.Rule) }):
		return "two regions started this saga, under different rules"
	case in.anyDecided(Complete) && in.anyDecided(SendCompensation, FinishUndo):
		return "two regions started this saga; one completed it, and the other undid it"
	}
	return ""
}

// leftBehind reports whether only a second driver has sent a command that still needs undoing.
func (in *Instance) leftBehind() bool {
	leader := in.Leader()
	for step := range leader.Rule.Steps {
		unknown := in.Attempts(SendCommand, step) > leader.Attempts(SendCommand, step)
		if unknown && in.owes(step) && leader.Attempts(SendCompensation, step) == 0 {
			return true
		}
	}
	return false
}
