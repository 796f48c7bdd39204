package search

import (
	"errors"
	"fmt"
	"slices"

	"replicator/internal/base/member"
	"replicator/internal/journal/batch"
	"replicator/internal/mesh/membership"
	"replicator/internal/mesh/views"
	"replicator/vclock"
)

// placed is a batch at its place in settled order.
type placed struct {
	*write
	logTime vclock.Stamp
	view    uint64
	late    bool
}

func (p placed) same(q placed) bool {
	return p.hash == q.hash && p.logTime == q.logTime && p.view == q.view && p.late == q.late
}

// fold is what a region's fold keeps, as in a checkpoint.
type fold struct {
	passed cut
	now    vclock.Stamp
	// rosters has each roster so far.
	rosters []*membership.Roster
	views   *views.State
	// settled leaves the ticks out.
	settled []placed
}

// outcome is what a region concludes from a history.
type outcome struct {
	fold
	// live has all the records, and chosen the views that they have added to the fold's.
	live   *views.State
	chosen []views.View
	fences membership.Fences
	// excuses is set if the region does not wait for the lost, once it holds every survivor's fence.
	excuses bool
}

func (s *Scenario) start() fold {
	var founders []string
	for region := range s.Founders {
		founders = append(founders, nameOf(region))
	}
	return fold{rosters: []*membership.Roster{membership.Found(founders)}, views: views.First()}
}

func (f *fold) roster() *membership.Roster { return f.rosters[len(f.rosters)-1] }

// members goes by region a, which is never lost.
func (o *outcome) members(r *membership.Roster) views.Members {
	ms := views.Members{All: r.Members}
	if o.excuses {
		ms.Lost = o.fences.Excused(r.Members, member.Member{Region: nameOf(0)})
	}
	return ms
}

// settle goes on from a fold until nothing more has settled.
func (h history) settle(from fold, excuses bool) (*outcome, error) {
	o := &outcome{fold: from, live: from.views, fences: from.roster().Fences, excuses: excuses}
	o.rosters, o.settled = slices.Clip(o.rosters), slices.Clip(o.settled)
	for _, w := range h.since(from.passed) {
		o.hold(w)
	}
	held := h.heads()
	for {
		var fronts []*batch.Batch
		for i, own := range h.writes {
			if int(o.passed[i]) < len(own) {
				fronts = append(fronts, own[o.passed[i]].Batch)
			}
		}
		step, settled := o.live.Next(fronts, held, o.members(o.roster()))
		if !settled {
			return o, nil
		}
		region := step.Origin.Region[0] - 'a'
		if err := o.pass(h.writes[region][o.passed[region]], step); err != nil {
			return nil, err
		}
	}
}

func (o *outcome) hold(w *write) {
	if w.change != nil && w.change.Fence != nil {
		o.fences = o.fences.With(member.Of(w.Origin), *w.change.Fence)
	}
	if w.vote == nil {
		return
	}
	before := o.live.Latest().Number
	o.live = o.live.Apply(*w.vote, w.Batch)
	if o.live.Latest().Number > before {
		o.chosen = append(o.chosen, o.live.Latest())
	}
}

func (f *fold) pass(w *write, step views.Step) error {
	f.passed[w.region]++
	if !f.passed.covers(w.held) {
		return fmt.Errorf("%s settles before one of its causes", w.name())
	}
	if w.Kind == batch.Tick {
		f.now = max(f.now, step.Anchor.Stamp)
		return nil
	}
	if step.Anchor.Stamp < f.now {
		return errors.New("log time goes back at " + w.name())
	}
	f.now = step.Anchor.Stamp
	f.settled = append(f.settled, placed{w, f.now, step.View.Number, step.Anchor.Dot != w.Last()})
	f.views = f.views.From(step.View.Number)
	if w.vote != nil {
		f.views = f.views.Apply(*w.vote, w.Batch)
	}
	if w.change != nil {
		f.rosters = append(f.rosters, f.roster().Apply(*w.change, member.Of(w.Origin), f.now))
	}
	return nil
}

// afterCrash returns a fold as it is read back from its checkpoint.
func (f fold) afterCrash() (_ fold, err error) {
	f.views, err = views.Decode(f.views.Encode())
	return f, err
}
