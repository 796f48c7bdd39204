package search

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"replicator/internal/base/member"
	"replicator/internal/mesh/views"
)

// checker judges the histories of one scenario, and remembers what follows from each.
type checker struct {
	known map[question]*outcome
}

type question struct {
	history uint64
	excuses bool
}

// mostKnown bounds the memory of a checker.
const mostKnown = 100_000

// outcome folds a history from its start.
func (c *checker) outcome(h history, excuses bool) (*outcome, error) {
	q := question{h.key(), excuses && h.isFenced()}
	if o := c.known[q]; o != nil {
		return o, nil
	}
	o, err := h.settle(h.start(), q.excuses)
	if len(c.known) >= mostKnown || c.known == nil {
		c.known = map[question]*outcome{}
	}
	c.known[q] = o
	return o, err
}

// isFenced reports whether every surviving founder has written its fence.
func (h history) isFenced() bool {
	return h.Lost != "" && h.count(func(w *write) bool { return w.isFence() && w.region < h.Founders }) == h.Founders-len(h.Lost)
}

func (w *write) isFence() bool { return w.change != nil && w.change.Fence != nil }

func (s *Scenario) isLost(region int) bool { return strings.Contains(s.Lost, nameOf(region)) }

// ofSurvivors returns the part of a history that the survivors have written or held.
func (h history) ofSurvivors() history {
	var held cut
	for region := range h.regions() {
		if !h.isLost(region) {
			held = held.merge(h.lastHeld(region))
		}
	}
	return h.part(held)
}

// checkWrite judges a history that has one batch more than another.
func (c *checker) checkWrite(before, after history) error {
	if !after.isFenced() {
		return c.checkGrowth(before, false, after, false)
	}
	// From here on the survivors take nothing new from the lost, and need not wait for them.
	survivors := after.ofSurvivors()
	if err := c.checkGrowth(survivors, false, survivors, true); err != nil {
		return err
	}
	if before.isFenced() {
		if err := c.checkGrowth(before.ofSurvivors(), true, survivors, true); err != nil {
			return err
		}
	}
	if 2*len(after.Lost) >= after.Founders {
		// A majority that was removed by force, and goes on, is a second mesh.
		return nil
	}
	earlier, err := c.outcome(before, false)
	if err != nil {
		return err
	}
	// A region in which the removal has settled takes no further batch of the lost.
	if len(earlier.roster().Members.Meet(after.set(after.Lost))) > 0 || after.ofSurvivors().key() != before.ofSurvivors().key() {
		if err := c.checkGrowth(before, false, after, false); err != nil {
			return err
		}
	}
	ofLost, err := c.outcome(after, false)
	if err != nil {
		return err
	}
	ofSurvivors, err := c.outcome(survivors, true)
	if err != nil {
		return err
	}
	both := min(len(ofLost.settled), len(ofSurvivors.settled))
	return checkPrefix("a removed region and the survivors settle apart", ofLost.settled[:both], ofSurvivors.settled)
}

// checkGrowth compares what a region concludes before and after it has learnt more.
func (c *checker) checkGrowth(before history, excusedBefore bool, after history, excusesAfter bool) error {
	was, err := c.outcome(before, excusedBefore)
	if err != nil {
		return err
	}
	is, err := c.outcome(after, excusesAfter)
	if err != nil {
		return err
	}
	if len(was.chosen) > len(is.chosen) || !slices.EqualFunc(was.chosen, is.chosen[:len(was.chosen)], sameView) {
		return errors.New("two different views are chosen")
	}
	if err := checkPrefix("what had settled is taken back", was.settled, is.settled); err != nil {
		return err
	}
	if err := checkMajority(after, is, len(was.settled)); err != nil {
		return err
	}
	// The region that had folded the shorter history may have passed ticks that now have another place.
	restarted, err := was.afterCrash()
	if err != nil {
		return err
	}
	resumed, err := after.settle(restarted, is.excuses)
	if err != nil {
		return err
	}
	const apart = "a fold that goes on from its checkpoint differs from one that starts anew"
	return errors.Join(checkPrefix(apart, resumed.settled, is.settled), checkPrefix(apart, is.settled, resumed.settled))
}

func sameView(a, b views.View) bool {
	return slices.Equal(a.Away, b.Away) && slices.Equal(a.Boundary, b.Boundary)
}

func checkPrefix(problem string, earlier, later []placed) error {
	for i, p := range earlier {
		if i >= len(later) || !p.same(later[i]) {
			return fmt.Errorf("%s, at %s", problem, p.name())
		}
	}
	return nil
}

// checkMajority requires that each batch that has newly settled is held by a majority of the founders,
// or of the survivors once they have all fenced the lost.
func checkMajority(h history, o *outcome, from int) error {
	for _, p := range o.settled[from:] {
		var holders member.Set
		for region := range h.regions() {
			if h.lastHeld(region).covers(p.held) {
				holders = append(holders, h.member(region))
			}
		}
		amongSurvivors := h.isFenced() && 2*len(holders.Without(h.set(h.Lost))) > h.Founders-len(h.Lost)
		if 2*len(holders) <= h.Founders && !amongSurvivors {
			return fmt.Errorf("%s has settled, and only %s hold it", p.name(), holders)
		}
	}
	return nil
}
