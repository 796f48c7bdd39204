package search

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A change of view takes a few rounds of answers. An earlier proposal, and then a changed roster, can each call for another.
const (
	answerRounds = 6
	attempts     = 4
)

// play has each group of regions in turn talk among themselves, until they have settled all that they hold.
func (c *checker) play(h history, groups []string) (_ history, err error) {
	for _, group := range groups {
		h, err = c.calm(h, group)
		if err != nil {
			return h, fmt.Errorf("among %s: %w:\n%s", group, err, h)
		}
	}
	return h, nil
}

// calm lets only the regions of a group reach each other. The first of them changes the view until it suits.
func (c *checker) calm(h history, group string) (history, error) {
	first := int(group[0] - 'a')
	var others strings.Builder
	for region := range h.regions() {
		if !strings.Contains(group, nameOf(region)) {
			others.WriteString(nameOf(region))
		}
	}
	for range attempts {
		held := h.heldAmong(group, first)
		o, err := c.outcome(h.part(held), true)
		if err != nil {
			return h, err
		}
		awaited, enough := o.live.Awaited(o.members(o.roster()))
		if o.live.Voting() || !enough || !slices.Equal(awaited, h.set(group)) {
			h, err = c.write(h, first, held, content{vote: new(o.live.Open(h.member(first)))})
		}
		if err == nil {
			h, err = c.answer(h, group, others.String())
		}
		if err != nil {
			return h, err
		}
		done, err := c.hasSettledAll(h.part(h.heldAmong(group, first)))
		if err != nil {
			return h, err
		}
		if done {
			// The others must hear the last confirmation too, or they could not go on without its author.
			return c.answer(h, group, others.String())
		}
	}
	return h, errors.New("a majority that can talk does not settle")
}

// answer has the regions of a group write what they owe, and then confirm what they hold.
func (c *checker) answer(h history, group, away string) (history, error) {
	for round := range answerRounds {
		for _, letter := range group {
			region := int(letter - 'a')
			held := h.heldAmong(group, region)
			votes, err := c.votes(h.part(held), region, []string{away})
			switch {
			case err != nil:
			case len(votes) > 0:
				h, err = c.write(h, region, held, votes[len(votes)-1])
			case round == answerRounds-1:
				h, err = c.write(h, region, held, content{})
			}
			if err != nil {
				return h, err
			}
		}
	}
	return h, nil
}

func (c *checker) hasSettledAll(h history) (bool, error) {
	o, err := c.outcome(h, true)
	if err != nil {
		return false, err
	}
	work := h.count(func(w *write) bool { return w.content != content{} })
	return len(o.settled) == work, nil
}

// heldAmong returns what a region holds once it has pulled from the others of a group.
func (h history) heldAmong(group string, region int) cut {
	held := h.lastHeld(region)
	for _, letter := range group {
		held = held.merge(h.lastHeld(int(letter - 'a')))
	}
	return held
}

// write adds a batch, and checks it.
func (c *checker) write(h history, region int, held cut, what content) (history, error) {
	after := h.with(region, held, what)
	return after, c.checkWrite(h, after)
}
