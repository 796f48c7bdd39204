package links

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/base/clock"
	"replicator/internal/base/member"
	"replicator/internal/base/wire"
	"replicator/internal/fold"
	"replicator/internal/journal"
	"replicator/internal/journal/ingest"
	"replicator/internal/journal/skew"
	"replicator/internal/links/peernet"
	"replicator/internal/mesh/digests"
	"replicator/internal/mesh/membership"
	"replicator/transport"
	"replicator/vclock"
)

// Options is what the links of a region work with.
type Options struct {
	Self vclock.Origin
	// Founders is sorted.
	Founders []string
	// Peers gives the addresses that the region's file has.
	Peers   map[string][]string
	Limits  transport.Limits
	MaxSkew time.Duration

	Journal *journal.Journal
	Writer  *ingest.Writer
	Fold    *fold.Fold
	Members *membership.Live
	Ledger  *digests.Ledger
	Time    *skew.Guard
	Alarms  *alarm.Board
	Clock   clock.Clock
	Network peernet.Network
	Random  func() uint64
	// Stalled reports whether a present member has kept something waiting for long.
	Stalled func() bool
	// MayTake is false while no batch may be given to the writer.
	MayTake func() bool
	// Fail is told of damage to the journal.
	Fail func(error)
}

// Links is both ends of a region's links: it pulls from the peers, and lets them
// pull. Step and Run belong to one goroutine; the other methods are for any.
type Links struct {
	opts      Options
	gate      *gate
	signer    signer
	links     atomic.Pointer[[]*link] // sorted by peer
	dismissed atomic.Bool
	limits    atomic.Pointer[transport.Limits]
	woken     chan struct{}

	startedAt  time.Duration
	introduced chan struct{}
	introduce  func()

	// hearAt is when the fences in the journal are next looked at.
	hearAt time.Duration
	// unblockedAt is the last time that no removal was waiting for a survivor's fence.
	unblockedAt time.Duration
	// blockedDetail is the text of the alarm about a blocked removal, or empty.
	blockedDetail string
	// backlogs paces the batches of each origin that is away.
	backlogs map[vclock.Origin]*backlog
	// turn is the link that goes first in the next step.
	turn int
	// now is when the current step began, and due is when the next must, at the latest.
	now, due time.Duration
	// room is set by a step that found the writer full, and is closed when that may have room.
	room <-chan struct{}
}

const (
	// introduceWithin bounds how long a region that has just started waits to hear a peer.
	introduceWithin = time.Second
	// lookEvery is how often the links look at the clock when nothing happens.
	lookEvery = 250 * time.Millisecond
)

// New returns links that do nothing until they are stepped.
func New(opts Options) *Links {
	ls := &Links{opts: opts, introduced: make(chan struct{}), woken: make(chan struct{}, 1), startedAt: opts.Clock.Elapsed()}
	ls.introduce = sync.OnceFunc(func() { close(ls.introduced) })
	ls.backlogs = map[vclock.Origin]*backlog{}
	ls.gate = newGate(&ls.opts)
	ls.unblockedAt = ls.startedAt
	ls.limits.Store(&opts.Limits)
	ls.links.Store(new([]*link))
	ls.signer.wanted = opts.Members.Fences().Of(member.Of(opts.Self))
	ls.gate.fence(ls.Fenced(), true)
	ls.followRoster()
	return ls
}

// Resume is for a follower that becomes the leader. Its links have never been stepped, and
// its journal has grown by another node's commits, so they must read it again.
func (ls *Links) Resume() {
	ls.startedAt = ls.opts.Clock.Elapsed()
	ls.gate.mu.Lock()
	ls.gate.passed = ls.opts.Journal.Heads()
	ls.gate.mu.Unlock()
	ls.signer.mu.Lock()
	ls.signer.wanted = ls.opts.Members.Fences().Of(member.Of(ls.opts.Self))
	ls.signer.mu.Unlock()
	ls.gate.fence(ls.Fenced(), true)
	ls.links.Store(new([]*link))
	ls.followRoster()
}

// Run keeps the links up until ctx ends.
func (ls *Links) Run(ctx context.Context) error {
	defer ls.Close()
	var timer <-chan time.Time
	var firesAt time.Duration
	for ctx.Err() == nil {
		worked := ls.Step()
		if worked {
			continue
		}
		if timer == nil || ls.due < firesAt {
			timer, firesAt = ls.opts.Clock.After(ls.due-ls.now), ls.due
		}
		select {
		case <-ls.woken:
		case <-ls.room:
		case <-timer:
			timer = nil
		case <-ctx.Done():
		}
	}
	return nil
}

// Step takes at most one batch from each stream, and reports whether anything happened.
func (ls *Links) Step() (worked bool) {
	ls.now = ls.opts.Clock.Elapsed()
	ls.room = nil
	ls.due = ls.now + lookEvery
	worked = ls.sign()
	ls.followRoster()
	all := ls.all()
	for i, first := 0, ls.turn; i < len(all); i++ {
		at := (first + i) % len(all)
		moved := all[at].step()
		if moved {
			worked = true
			ls.turn = at + 1
		}
	}
	if ls.now-ls.startedAt >= introduceWithin || !slices.ContainsFunc(all, func(l *link) bool { return l.attempts == 0 }) {
		ls.introduce()
	}
	return worked
}

func (ls *Links) stepAgainIn(d time.Duration) { ls.due = min(ls.due, ls.now+d) }

func (ls *Links) wake() {
	select {
	case ls.woken <- struct{}{}:
	default:
	}
}

// Close ends the connections that steps have made.
func (ls *Links) Close() {
	for _, l := range ls.all() {
		l.disconnect()
	}
}

// Dismissed reports whether a peer has said that this region has been removed.
func (ls *Links) Dismissed() bool { return ls.dismissed.Load() }

// Introduced is closed once a peer's clock has been heard, or none could be.
func (ls *Links) Introduced() <-chan struct{} { return ls.introduced }

// SetLimits changes the limits of every link, also in the middle of a wait.
func (ls *Links) SetLimits(limits transport.Limits) { ls.limits.Store(&limits) }

// Peers describes the links, by name.
func (ls *Links) Peers() []wire.Peer {
	peers := []wire.Peer{}
	for _, l := range ls.all() {
		peers = append(peers, l.status())
	}
	return peers
}
