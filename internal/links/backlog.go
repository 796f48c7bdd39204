package links

import (
	"slices"
	"time"

	"replicator/internal/base/member"
	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// If one present member took a returning backlog faster than another, the other's gate would hold
// its new batches, which depend on that backlog, and nothing would settle until both had it all. So a
// present member takes a late batch only while what is in flight, that is taken here and not yet settled,
// is less than what has lately settled. The window thus grows from one batch to what the slowest link
// or fold manages in that time, which is also about how long a new event takes to settle.
const (
	// backlogQueue is how much further back "lately" reaches than the quickest that a batch has settled.
	// A fixed time would never let the window grow between regions that take longer than that.
	backlogQueue = 400 * time.Millisecond
	// foldBusyFor is how long after a batch has settled the fold is taken to be at work on the next.
	foldBusyFor = 200 * time.Millisecond
	// leastWindow keeps small batches from going one for each round trip.
	leastWindow = 32 << 10
	backlogPoll = 5 * time.Millisecond
)

// backlog is the recent batches of one origin that is away, oldest first.
type backlog struct {
	inFlight, settled         []parcel
	flightBytes, settledBytes int
	// quickest is the shortest time that a batch has been in flight, since the last that had none ahead of it.
	// It must be able to rise, since a batch that the peers took first settles in less than a round trip.
	quickest time.Duration
}

type parcel struct {
	last  uint64
	bytes int
	alone bool
	// settledAt is when it was seen to have settled.
	takenAt, settledAt time.Duration
}

func (bl *backlog) add(p parcel) {
	p.alone = len(bl.inFlight) == 0
	bl.inFlight = append(bl.inFlight, p)
	bl.flightBytes += p.bytes
}

// advance notes that the origin has settled up to a number.
func (bl *backlog) advance(settled uint64, now time.Duration) {
	for len(bl.inFlight) > 0 && bl.inFlight[0].last <= settled {
		p := bl.inFlight[0]
		p.settledAt = now
		if took := now - p.takenAt; p.alone || took < bl.quickest {
			bl.quickest = took
		}
		bl.inFlight, bl.settled = bl.inFlight[1:], append(bl.settled, p)
		bl.flightBytes, bl.settledBytes = bl.flightBytes-p.bytes, bl.settledBytes+p.bytes
	}
	for len(bl.settled) > 0 && now-bl.settled[0].settledAt > bl.quickest+backlogQueue {
		bl.settledBytes -= bl.settled[0].bytes
		bl.settled = bl.settled[1:]
	}
}

func (bl *backlog) isFull() bool { return bl.flightBytes >= max(leastWindow, bl.settledBytes) }

// foldLags reports whether far more than the window is in flight, and is still settling. Peers see what a region
// has taken and not what it has folded, so it slows them only by taking no more. That ends when the fold runs dry.
func (bl *backlog) foldLags(now time.Duration) bool {
	busy := len(bl.settled) > 0 && now-bl.settled[len(bl.settled)-1].settledAt < foldBusyFor
	return busy && 2*bl.flightBytes >= 3*max(leastWindow, bl.settledBytes)
}

// pacesBacklog reports whether an origin is away, and this region is present. The pace lapses while
// a present member stalls or has not entered the view, or a vote or a removal is under way. Nothing settles
// then, and what would end that, such as the away member's vote, may lie behind its backlog.
func (ls *Links) pacesBacklog(origin vclock.Origin) bool {
	held, err := ls.opts.Fold.Views()
	away := held.Latest().Away
	if err != nil || !away.Has(member.Of(origin)) || away.Has(member.Of(ls.opts.Self)) {
		return false
	}
	members := ls.opts.Fold.Members().All
	outside := func(m member.Member) bool { return !held.Anchoring(m, held.Latest().Number) }
	return !held.Voting() && !ls.opts.Stalled() && len(members.Meet(ls.Fenced())) == 0 && !slices.ContainsFunc(members.Without(away), outside)
}

// mustWaitForPeers reports whether a batch is too far ahead of what has settled.
func (ls *Links) mustWaitForPeers(b *batch.Batch) bool {
	if !ls.pacesBacklog(b.Origin) {
		delete(ls.backlogs, b.Origin)
		return false
	}
	if ls.backlogs[b.Origin] == nil {
		ls.backlogs[b.Origin] = &backlog{}
	}
	bl := ls.backlogs[b.Origin]
	bl.advance(ls.opts.Fold.Progress().Heads.Of(b.Origin).Seq, ls.now)
	if bl.foldLags(ls.now) {
		return true
	}
	return bl.isFull() && !slices.ContainsFunc(ls.all(), func(l *link) bool { return l.waitsFor(b) })
}

// waitsFor reports whether a present member's batch that has arrived depends on b.
func (l *link) waitsFor(b *batch.Batch) bool {
	return l.conn != nil && slices.ContainsFunc(l.conn.pulls, func(p *pull) bool {
		return p.next != nil && p.origin != b.Origin && l.backlogs[p.origin] == nil && p.next.Follows(b.Last())
	})
}

func (ls *Links) noteTaken(b *batch.Batch) {
	if bl := ls.backlogs[b.Origin]; bl != nil {
		bl.add(parcel{last: b.Last().Seq, bytes: len(b.Raw), takenAt: ls.now})
	}
}
