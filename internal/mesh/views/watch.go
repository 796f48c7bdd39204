package views

import (
	"slices"
	"time"

	"replicator/internal/base/member"
	"replicator/internal/journal/batch"
	"replicator/vclock"
)

const (
	// caughtUpWithin is the longest that an away member may take to confirm, and count as caught up.
	caughtUpWithin = 5 * time.Second
	// patience stands in for suspend_after where members are suspended only by hand.
	patience = 10 * time.Second

	// A member that has caught up is readmitted after firstProbation. That doubles with each
	// suspension, up to longestProbation, until it has been present for forgivenAfter.
	firstProbation   = time.Second
	longestProbation = 5 * time.Minute
	forgivenAfter    = 10 * time.Minute
)

// Watch times how long each peer takes to confirm what this region writes, by any path. So a member
// that is slow, or that can send and not receive, looks like one that is dark. Its times are those
// of a monotonic clock. It belongs to one goroutine.
type Watch struct {
	self  vclock.Origin
	peers map[member.Member]*peer
	// now and suspendAfter are those of the last Observe. Zero suspects nobody.
	now, suspendAfter time.Duration
}

// peer is what is known of one member.
type peer struct {
	// probe is the number of this region that it has yet to confirm, or zero. It has waited since probedAt.
	probe    uint64
	probedAt time.Duration
	// took is how long it took to confirm the probe before, if answered.
	took     time.Duration
	answered bool
	// behindAt is the last time that it was not caught up.
	behindAt time.Duration

	away      bool
	changedAt time.Duration
	probation time.Duration
}

// NewWatch returns a watch that has heard nobody.
func NewWatch(self vclock.Origin) *Watch { return &Watch{self: self, peers: map[member.Member]*peer{}} }

// Observe looks at the journal's heads. It needs this region to write more than ticks, which nobody confirms.
func (w *Watch) Observe(now, suspendAfter time.Duration, held batch.Heads, view View, members member.Set) {
	w.now, w.suspendAfter = now, suspendAfter
	work := vclock.Dot{Origin: w.self, Seq: held.Of(w.self).Work}
	for _, m := range members.Without(member.Set{member.Of(w.self)}) {
		p, head := w.peer(m), held.OfMember(m)
		if p.probe > 0 && head.Has(vclock.Dot{Origin: w.self, Seq: p.probe}) {
			p.probe, p.took, p.answered = 0, now-p.probedAt, true
		}
		if p.probe == 0 && !head.Has(work) {
			p.probe, p.probedAt = work.Seq, now
		}
		if !w.confirmsWithin(p, min(w.limit(), caughtUpWithin)) {
			p.behindAt = now
		}
		p.follow(view.Away.Has(m), now)
	}
}

// Wrote tells the watch of a batch that this region is about to write, after the given number. A
// peer that confirms it before the next Observe then still counts as having answered.
func (w *Watch) Wrote(after uint64, members member.Set) {
	for _, m := range members.Without(member.Set{member.Of(w.self)}) {
		if p := w.peer(m); p.probe == 0 {
			p.probe, p.probedAt = after+1, w.now
		}
	}
}

func (w *Watch) peer(m member.Member) *peer {
	if w.peers[m] == nil {
		w.peers[m] = &peer{behindAt: w.now, changedAt: w.now}
	}
	return w.peers[m]
}

// follow lengthens the probation of a member that has just been suspended.
func (p *peer) follow(away bool, now time.Duration) {
	if away == p.away {
		return
	}
	if away && now-p.changedAt >= forgivenAfter {
		p.probation = 0
	}
	if away {
		p.probation = min(max(firstProbation, 2*p.probation), longestProbation)
	}
	p.away, p.changedAt = away, now
}

func (w *Watch) waited(p *peer) time.Duration {
	if p.probe == 0 {
		return 0
	}
	return w.now - p.probedAt
}

// limit is short of suspend_after, so that a region that is cut off from all does not count on
// one peer while it suspects another.
func (w *Watch) limit() time.Duration {
	if w.suspendAfter == 0 {
		return patience
	}
	return w.suspendAfter * 3 / 4
}

func (w *Watch) confirmsWithin(p *peer, limit time.Duration) bool {
	return p.answered && p.took < limit && w.waited(p) < limit
}

// Responsive returns those of the members that would answer a ballot in time, this region among them.
func (w *Watch) Responsive(members member.Set) (responsive member.Set) {
	for _, m := range members {
		if m == member.Of(w.self) || w.confirmsWithin(w.peer(m), w.limit()) {
			responsive = append(responsive, m)
		}
	}
	return responsive
}

// Stalls reports whether one of the members has kept something waiting for long, even if nobody is suspended for that.
func (w *Watch) Stalls(members member.Set) bool {
	return slices.ContainsFunc(members, func(m member.Member) bool { return w.waited(w.peer(m)) >= w.limit() })
}

// suspected returns those of the members that something has waited suspend_after for.
func (w *Watch) suspected(members member.Set) (suspected member.Set) {
	for _, m := range members {
		if w.suspendAfter > 0 && m != member.Of(w.self) && w.waited(w.peer(m)) >= w.suspendAfter {
			suspected = append(suspected, m)
		}
	}
	return suspected
}

// Wanted returns who should be away in the next view, given who is away and whom an operator holds away.
// It is false if no majority would be left. A member that answers is readmitted early if the others need it.
func (w *Watch) Wanted(away, held member.Set, ms Members) (_ member.Set, possible bool) {
	survivors := ms.Survivors()
	away = away.Meet(survivors)
	wanted := away.Without(w.Responsive(survivors)).Merge(w.suspected(survivors)).Merge(held.Meet(survivors))
	if !ms.CanSpare(wanted) {
		return nil, false
	}
	for _, m := range away {
		// The others decide when this region has caught up.
		rested := m != member.Of(w.self) && w.hasRested(w.peer(m))
		if with := wanted.Merge(member.Set{m}); !rested && ms.CanSpare(with) {
			wanted = with
		}
	}
	return wanted, true
}

func (w *Watch) hasRested(p *peer) bool { return w.now-max(p.behindAt, p.changedAt) >= p.probation }
