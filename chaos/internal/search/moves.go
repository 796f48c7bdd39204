package search

import (
	"slices"
	"strings"

	"replicator/internal/base/member"
	"replicator/internal/mesh/membership"
	"replicator/internal/mesh/views"
)

// reachable returns each part of a history that a region may hold at its next write.
func (h history) reachable(region int) (all []cut) {
	least := h.lastHeld(region)
	var extend func(held cut, from int)
	extend = func(held cut, from int) {
		if from == h.regions() {
			if h.isClosed(held) && h.passesGate(region, held) {
				all = append(all, held)
			}
			return
		}
		for ; int(held[from]) <= len(h.writes[from]); held[from]++ {
			extend(held, from+1)
		}
	}
	extend(least, 0)
	return all
}

// isClosed reports whether a cut has the causes of all its batches.
func (h history) isClosed(c cut) bool {
	for region := range h.regions() {
		if c[region] > 0 && !c.covers(h.writes[region][c[region]-1].held) {
			return false
		}
	}
	return true
}

// passesGate reports whether a region that has fenced the lost holds only those of their batches that a survivor's depends on.
func (h history) passesGate(region int, held cut) bool {
	return !h.hasFenced(region) || h.part(held).ofSurvivors().whole() == held
}

func (h history) hasFenced(region int) bool {
	return slices.ContainsFunc(h.writes[region], (*write).isFence)
}

// votes returns the records about views that a region may decide on while it holds a history.
func (c *checker) votes(h history, region int, wanted []string) (all []content, err error) {
	self := h.member(region)
	o, err := c.outcome(h, !h.isLost(region))
	if err != nil {
		return nil, err
	}
	if rec, owed := o.live.Reply(self); owed {
		all = append(all, content{vote: &rec})
	}
	for _, roster := range o.possibleRosters(h) {
		for _, away := range wanted {
			if rec, ready := o.live.Propose(self, o.members(roster), h.heads().Clock(), views.View{Away: h.set(away).Meet(roster.Members)}); ready {
				all = append(all, content{vote: &rec})
			}
		}
	}
	return all, nil
}

// possibleRosters returns the rosters that a proposer's fold may have. It can lag, but not while it holds an addition that it has yet to pass.
func (o *outcome) possibleRosters(h history) []*membership.Roster {
	if h.count((*write).isAddition) == 0 {
		return o.rosters
	}
	added := slices.IndexFunc(o.rosters, func(r *membership.Roster) bool { return r.Members.Has(h.member(h.Founders)) })
	if added < 0 {
		return o.rosters[len(o.rosters)-1:]
	}
	return o.rosters[added:]
}

func (w *write) isAddition() bool { return w.change != nil && w.change.Addition != nil }

func (w *write) opensBallot() bool {
	return w.vote != nil && w.vote.Kind == views.Promise && w.vote.Ballot.By == member.Of(w.Origin)
}

// changes returns the changes of members that a region may write, when it holds a part of a history.
func (h history) changes(region int, o *outcome) (all []content) {
	if h.Lost != "" && !h.isLost(region) && !h.hasFenced(region) {
		all = append(all, content{change: &membership.Record{Fence: &membership.Fence{Lost: h.set(h.Lost), Heir: nameOf(0)}}})
	}
	if strings.Contains(h.Adders, nameOf(region)) && h.count((*write).isAddition) == 0 && o.roster().Epoch == 0 {
		all = append(all, content{change: &membership.Record{Addition: &membership.Addition{Region: nameOf(h.Founders)}}})
	}
	return all
}

// isAdmitted reports whether a region may write. One that is added begins with a snapshot in which it is a member.
func (h history) isAdmitted(region int, o *outcome) bool {
	return region < h.Founders || o.roster().Members.Has(h.member(region))
}
