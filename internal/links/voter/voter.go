// Package voter is a region's part in changes of view. It writes the leases that its peers must confirm,
// opens a ballot when somebody should be away or back, and answers the ballots of others.
// Package views decides what each record says; this one decides when.
package voter

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"replicator/internal/base/clock"
	"replicator/internal/base/member"
	"replicator/internal/fold"
	"replicator/internal/journal"
	"replicator/internal/mesh/views"
	"replicator/vclock"
)

const (
	// lookEvery is how often the voter looks at its peers while views are in use, and restEvery while they are not.
	lookEvery = 50 * time.Millisecond
	restEvery = 250 * time.Millisecond
	// longestLease is the longest time between two leases. A short suspend_after has four in its time.
	longestLease = 900 * time.Millisecond
	// A region opens a ballot after a random delay below stagger, so that rivals are rare.
	stagger = 400 * time.Millisecond
	// A choice that makes no progress is begun again after firstRetry, which doubles up to longestRetry.
	firstRetry   = 2 * time.Second
	longestRetry = 30 * time.Second
)

// Options is what a Voter works with.
type Options struct {
	Self    vclock.Origin
	Journal *journal.Journal
	Fold    *fold.Fold
	// KnowsMembers is false while an addition may have settled that the fold has yet to apply.
	KnowsMembers func() bool
	// Restored is set if the region has been restored from a backup, in which its own numbers ended at RestoredAt.
	Restored   bool
	RestoredAt uint64
	// Sparse thins the leases out while the disk share is used up.
	Sparse func() time.Duration
	// Write queues a control record for the journal.
	Write  func(topic string, record []byte) error
	Clock  clock.Clock
	Random func() uint64
}

// Voter is stepped by one goroutine, on the node that leads. Its other methods are for any.
type Voter struct {
	opts  Options
	self  member.Member
	watch *views.Watch

	// began is this region's last number at the first step.
	began   uint64
	stepped bool
	// queued is set while a vote is on its way to the journal. It will be numbered above queuedAfter.
	queued      bool
	queuedAfter uint64
	leased      bool
	leasedAt    time.Duration

	// seen is the state that was last acted on, since seenAt.
	seen   *views.State
	seenAt time.Duration
	retry  time.Duration
	// openAt is when a ballot will be opened if it is still wanted, or zero.
	openAt time.Duration

	active, stalled, mustEndView atomic.Bool
	responsive                   atomic.Pointer[member.Set]

	mu     sync.Mutex
	wishes []*wish
}

// wish is an operator's request to hold a member away, or to stop holding it.
type wish struct {
	member member.Member
	held   bool
	author string
}

// New returns a voter that does nothing until it is stepped.
func New(opts Options) *Voter {
	v := &Voter{opts: opts, self: member.Of(opts.Self), watch: views.NewWatch(opts.Self), retry: firstRetry}
	v.responsive.Store(new(member.Set))
	v.mustEndView.Store(opts.Restored)
	return v
}

// Hold has this region ask for a view that holds a member away, or one that does not, until done is called.
func (v *Voter) Hold(m member.Member, held bool, author string) (done func()) {
	w := &wish{m, held, author}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.wishes = append(v.wishes, w)
	return func() {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.wishes = slices.DeleteFunc(v.wishes, func(other *wish) bool { return other == w })
	}
}

// Stalled reports whether a present member has kept something waiting for long.
func (v *Voter) Stalled() bool { return v.stalled.Load() }

// Responsive returns the members that confirm in time. That is known only while views are in use.
func (v *Voter) Responsive() member.Set { return *v.responsive.Load() }

// Run steps until ctx ends.
func (v *Voter) Run(ctx context.Context) error {
	for ctx.Err() == nil {
		voted := v.opts.Journal.ChangedFor(journal.Query{Stream: views.Topic})
		if _, err := v.Step(); err != nil {
			return err
		}
		pause := restEvery
		if v.active.Load() {
			pause = lookEvery
		}
		select {
		case <-voted:
		case <-v.opts.Clock.After(pause):
		case <-ctx.Done():
		}
	}
	return nil
}

// Step writes at most one lease and one vote.
func (v *Voter) Step() (worked bool, err error) {
	// The members are read first, so that the heads cover the fences that excuse some of them.
	ms, suspendAfter := v.opts.Fold.Members(), v.opts.Fold.Progress().Rules.SuspendAfter
	held, err := v.opts.Fold.Views()
	if err != nil {
		return false, err
	}
	own := held.Heads.Of(v.opts.Self).Seq
	if !v.stepped {
		v.began, v.stepped = own, true
	}
	next := v.withWishes(held.Latest(), ms)
	active := suspendAfter > 0 || held.Voting() || len(next.Away.Merge(next.Held).Meet(ms.All)) > 0
	v.active.Store(active)
	abstains := v.mayHaveForgotten(held, ms)
	if own == v.began {
		// The writer stamps nothing of its own accord before its clock has been checked.
		return false, nil
	}
	now := v.opts.Clock.Elapsed()
	v.watch.Observe(now, suspendAfter, held.Heads, held.Latest(), ms.All)
	v.stalled.Store(v.watch.Stalls(ms.All.Without(held.Latest().Away)))
	if active {
		v.responsive.Store(new(v.watch.Responsive(ms.All)))
		worked = v.lease(now, suspendAfter, own, ms)
	}
	if v.queued && held.Records.Get(v.opts.Self) <= v.queuedAfter {
		return worked, nil
	}
	rec, due := held.Open(v.self), !v.MayTake()
	if !abstains {
		rec, due = v.decide(now, held, ms, next)
	}
	// A record that the writer refuses is decided on again at the next step.
	v.queued, v.queuedAfter = due && v.opts.Write(views.Topic, rec.Encode()) == nil, own
	return worked || v.queued, nil
}

func (v *Voter) lease(now, suspendAfter time.Duration, own uint64, ms views.Members) (worked bool) {
	every := longestLease
	if suspendAfter > 0 {
		every = min(longestLease, suspendAfter/4)
	}
	if v.leased && now-v.leasedAt < max(every, v.opts.Sparse()) {
		return false
	}
	v.leased, v.leasedAt = true, now
	v.watch.Wrote(own, ms.All)
	return v.opts.Write(views.LeaseTopic, []byte{}) == nil
}

// withWishes returns a view with the holds that operators ask for, as far as a majority is left.
func (v *Voter) withWishes(view views.View, ms views.Members) views.View {
	view.Held, view.Author = view.Held.Meet(ms.Survivors()), ""
	if !ms.CanSpare(view.Held) {
		view.Held = nil
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, w := range v.wishes {
		held := view.Held.Without(member.Set{w.member})
		if w.held {
			held = held.Merge(member.Set{w.member})
		}
		if ms.CanSpare(held) && !slices.Equal(held, view.Held) {
			view.Held, view.Author = held, w.author
		}
	}
	return view
}

// decide returns the vote to write now, if any. next is the latest view, with the holds that are wished for.
func (v *Voter) decide(now time.Duration, held views.Held, ms views.Members, next views.View) (_ views.Record, due bool) {
	v.noteProgress(now, held.State)
	if rec, owed := held.Reply(v.self); owed {
		return rec, true
	}
	latest := held.Latest()
	away, possible := v.watch.Wanted(latest.Away, next.Held, ms)
	next.Away = away
	if !possible {
		// A ballot that has begun must end all the same, and this changes least.
		next.Away, next.Held = nil, nil
		if ms.CanSpare(latest.Away) {
			next.Away, next.Held = latest.Away, latest.Held
		}
	}
	if rec, ready := held.Propose(v.self, ms, held.Heads.Clock(), next); ready {
		return rec, v.knows(ms)
	}
	if !v.wantsBallot(now, held, ms, next) {
		v.openAt = 0
		return views.Record{}, false
	}
	if v.openAt == 0 {
		v.openAt = now + 1 + time.Duration(v.opts.Random()%uint64(stagger))
	}
	if now < v.openAt {
		return views.Record{}, false
	}
	if held.Voting() {
		v.retry = min(2*v.retry, longestRetry)
	}
	v.openAt = 0
	return held.Open(v.self), true
}

// knows reports whether the members that a step began with are good enough to propose with.
func (v *Voter) knows(ms views.Members) bool {
	return v.opts.KnowsMembers() && slices.Equal(ms.All, v.opts.Fold.Members().All)
}

func (v *Voter) noteProgress(now time.Duration, state *views.State) {
	if state == v.seen {
		return
	}
	if v.seen == nil || state.Latest().Number != v.seen.Latest().Number {
		v.retry = firstRetry
	}
	v.seen, v.seenAt = state, now
}

// wantsBallot reports whether the view should change, and a quorum would answer.
func (v *Voter) wantsBallot(now time.Duration, held views.Held, ms views.Members, next views.View) bool {
	voters, quorum := ms.Quorum()
	if len(v.watch.Responsive(voters.Without(ms.Lost))) < quorum {
		return false
	}
	if held.Voting() {
		return now-v.seenAt >= v.retry
	}
	latest, survivors := held.Latest(), ms.Survivors()
	awaited, enough := held.Awaited(ms)
	stuck := !enough || len(awaited.Meet(ms.Lost)) > 0
	return stuck || !slices.Equal(next.Away.Meet(survivors), latest.Away.Meet(survivors)) || !slices.Equal(next.Held.Meet(survivors), latest.Held.Meet(survivors))
}
