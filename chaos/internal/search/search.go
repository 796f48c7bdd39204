package search

import (
	"fmt"
	"strings"

	"replicator/internal/journal/batch"
)

// Result says how much was checked.
type Result struct {
	Histories int
	// Changes counts the histories in which a view was chosen, and Late those in which an event settled late.
	Changes, Late int
}

func (r *Result) add(o *outcome, viewsBefore int) {
	r.Histories++
	if len(o.chosen) > viewsBefore {
		r.Changes++
	}
	for _, p := range o.settled {
		if p.late && p.event {
			r.Late++
			break
		}
	}
}

// searcher visits every history of a scenario, depth first.
type searcher struct {
	checker
	Result
	opening     history
	viewsBefore int
	seen        map[uint64]struct{}
}

// All checks every history of a scenario. Its error tells the first one that breaks a promise.
func All(s Scenario) (Result, error) {
	z := &searcher{seen: map[uint64]struct{}{}}
	opening, err := z.play(history{Scenario: &s}, s.Opening)
	if err != nil {
		return Result{}, err
	}
	o, err := z.outcome(opening, true)
	if err != nil {
		return Result{}, err
	}
	z.opening, z.viewsBefore = opening, len(o.chosen)
	err = z.visit(opening)
	return z.Result, err
}

func (z *searcher) visit(h history) error {
	for region := range h.regions() {
		cuts := h.reachable(region)
		for _, held := range cuts {
			moves, err := z.moves(h, region, held, cuts)
			if err != nil {
				return err
			}
			for _, move := range moves {
				if err := z.try(h, h.with(region, held, move)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (z *searcher) try(before, after history) error {
	if err := z.checkWrite(before, after); err != nil {
		return fmt.Errorf("%w:\n%s", err, after)
	}
	if _, seen := z.seen[after.key()]; seen {
		return nil
	}
	z.seen[after.key()] = struct{}{}
	o, err := z.outcome(after, true)
	if err != nil {
		return err
	}
	z.add(o, z.viewsBefore)
	if after.size()-z.opening.size() == after.Batches {
		return nil
	}
	return z.visit(after)
}

// moves returns all that a region may write while it holds one of the cuts that it can reach.
func (z *searcher) moves(h history, region int, held cut, cuts []cut) ([]content, error) {
	o, err := z.outcome(h.part(held), !h.isLost(region))
	if err != nil || !h.isAdmitted(region, o) {
		return nil, err
	}
	within := func(limit int, match func(*write) bool) bool { return h.count(match)-z.opening.count(match) < limit }
	moves := h.changes(region, o)
	if within(h.Events, func(w *write) bool { return w.event }) {
		moves = append(moves, content{event: true})
	}
	if within(h.Ticks, func(w *write) bool { return w.Kind == batch.Tick }) {
		moves = append(moves, content{})
	}
	if strings.Contains(h.Openers, nameOf(region)) && within(h.Ballots, (*write).opensBallot) {
		moves = append(moves, content{vote: new(o.live.Open(h.member(region)))})
	}
	for _, decidedAt := range cuts {
		if decidedAt != held && (!h.Queued || !held.covers(decidedAt)) {
			continue
		}
		votes, err := z.votes(h.part(decidedAt), region, h.Wanted)
		if err != nil {
			return nil, err
		}
		moves = append(moves, votes...)
	}
	return moves, nil
}
