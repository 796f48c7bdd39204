package search

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

const (
	// walkSteps bounds the writes of a random history, before the mesh is calmed.
	walkSteps = 70
	// linksLast is how many steps pass before other links are up.
	linksLast = 14
)

// walker makes one random history.
type walker struct {
	checker
	*rand.Rand
	history
	// held is what each region holds, and queued the vote that it has decided on and not yet written.
	held   [maxRegions]cut
	queued [maxRegions]*content
	links  [][2]int
}

// Random checks one history of 3 to 7 regions, which its seed decides. In the end a majority, and then
// every survivor, must settle all that it holds.
func Random(seed uint64) (Result, error) {
	w := &walker{Rand: rand.New(rand.NewPCG(seed, 0))}
	w.Scenario = w.chooseScenario()
	for step := range walkSteps {
		if step%linksLast == 0 {
			w.chooseLinks()
		}
		if err := w.step(step); err != nil {
			return Result{}, fmt.Errorf("%w:\n%s", err, w.history)
		}
	}
	err := w.finish()
	if err != nil {
		return Result{}, err
	}
	o, err := w.outcome(w.ofSurvivors(), true)
	var r Result
	if err == nil {
		r.add(o, 0)
	}
	return r, err
}

func (w *walker) chooseScenario() *Scenario {
	s := &Scenario{Founders: []int{3, 3, 3, 4, 5, 5, 7}[w.IntN(7)]}
	for region := range s.Ahead {
		s.Ahead[region] = w.IntN(3) * w.IntN(8)
	}
	switch w.IntN(3) {
	case 0:
		s.Adders = "ab"
	case 1:
		for region := s.Founders - 1 - w.IntN(s.Founders-1); region < s.Founders; region++ {
			s.Lost += nameOf(region)
		}
	}
	return s
}

func (w *walker) chooseLinks() {
	w.links = nil
	// Most often one side of a partition is a majority, so that views do get chosen.
	side := w.Perm(w.regions())[:w.regions()/2+1+w.IntN(2)]
	leak := w.IntN(3)
	for _, a := range w.Perm(w.regions()) {
		for _, b := range side {
			if a != b && (w.IntN(4) < leak || strings.Contains(letters(side), nameOf(a))) {
				w.links = append(w.links, [2]int{a, b})
			}
			if a != b && w.IntN(8) < leak {
				w.links = append(w.links, [2]int{b, a})
			}
		}
	}
}

func letters(regions []int) string {
	var text strings.Builder
	for _, region := range regions {
		text.WriteString(nameOf(region))
	}
	return text.String()
}

// pull has a region take some of what a peer holds, unless its gate refuses that.
func (w *walker) pull(region, peer int) {
	held := w.held[peer]
	if all := w.part(held).since(cut{}); len(all) > 0 && w.IntN(4) == 0 {
		held = all[w.IntN(len(all))].held
	}
	held = held.merge(w.held[region])
	if w.passesGate(region, held) {
		w.held[region] = held
	}
}

func (w *walker) step(step int) error {
	for range w.IntN(2 * w.regions()) {
		link := w.links[w.IntN(len(w.links))]
		w.pull(link[0], link[1])
	}
	region := w.IntN(w.regions())
	o, err := w.outcome(w.part(w.held[region]), !w.isLost(region))
	if err != nil || !w.isAdmitted(region, o) {
		return err
	}
	if w.queued[region] == nil || w.IntN(30) == 0 {
		// A crash loses the vote that was queued.
		if err := w.decide(region, o); err != nil {
			return err
		}
	}
	move := content{event: w.IntN(3) == 0}
	changes := w.changes(region, o)
	switch {
	case len(changes) > 0 && w.IntN(walkSteps) < step/2:
		move = changes[0]
	case w.queued[region] != nil && w.IntN(6) > 0:
		move, w.queued[region] = *w.queued[region], nil
	}
	w.history, err = w.write(w.history, region, w.held[region], move)
	w.held[region] = w.lastHeld(region)
	return err
}

func (w *walker) decide(region int, o *outcome) error {
	away := letters(w.Perm(w.regions())[:w.IntN((w.regions()+1)/2)])
	votes, err := w.votes(w.part(w.held[region]), region, []string{away, ""})
	w.queued[region] = nil
	if len(votes) > 0 {
		w.queued[region] = &votes[w.IntN(len(votes))]
	} else if w.IntN(12) == 0 {
		w.queued[region] = &content{vote: new(o.live.Open(w.member(region)))}
	}
	return err
}

// finish completes the change of members, and calms the mesh.
func (w *walker) finish() (err error) {
	var survivors []int
	for _, region := range w.Perm(w.Founders) {
		if w.isLost(region) {
			continue
		}
		survivors = append(survivors, region)
		if w.Lost != "" && !w.hasFenced(region) {
			w.history, err = w.write(w.history, region, w.held[region], w.changes(region, &outcome{})[0])
		}
		if err != nil {
			return fmt.Errorf("%w:\n%s", err, w.history)
		}
	}
	groups := []string{letters(survivors)}
	if w.Lost == "" && w.Adders == "" {
		groups = []string{letters(survivors[:len(survivors)/2+1]), letters(survivors)}
	} else if w.Lost != "" {
		groups = append(groups, letters(survivors[:len(survivors)/2+1]))
	}
	w.history, err = w.play(w.history, groups)
	return err
}
