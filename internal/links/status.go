package links

import (
	"sync"
	"sync/atomic"
	"time"

	"replicator/internal/base/wire"
	"replicator/internal/links/linkpb"
	"replicator/vclock"
)

// A link is catching up when it lacks what the peer announced this long ago.
const behindAfter = 2 * time.Second

// news is what a link knows of its peer. Any goroutine may read it.
type news struct {
	received atomic.Uint64
	// arriving is the stamp of the peer's batch that was received last.
	arriving atomic.Int64

	mu        sync.Mutex
	connected bool
	heardAt   time.Duration
	// announced is the peer's own head in its last beat, and goal in the beat of goalAt.
	announced, goal *linkpb.Head
	goalAt          time.Duration
	pace, longPace  pace
	// watchers counts the peer's connections to this region, and watchedAt is when
	// it last had one or could not be expected to.
	watchers  int
	watchedAt time.Duration
}

func (n *news) lose() (wasUp bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	wasUp, n.connected = n.connected, false
	return wasUp
}

// heard records a beat. After a new connection, the link is catching up until it
// holds all that the first beat announced.
func (l *link) heard(hello *linkpb.Hello, first bool) {
	head := &linkpb.Head{Region: hello.GetRegion(), Incarnation: hello.GetIncarnation()}
	for _, h := range hello.GetHeads() {
		if originOf(h) == originOf(hello) {
			head = h
		}
	}
	n, held := &l.news, l.opts.Journal.Heads().Of(originOf(head))
	n.mu.Lock()
	defer n.mu.Unlock()
	n.connected, n.heardAt, n.announced = true, l.now, head
	if first {
		n.goal, n.goalAt, n.pace, n.longPace = head, l.now-behindAfter, nil, nil
	} else if held.Seq >= n.goal.GetSeq() {
		n.goal, n.goalAt = head, l.now
	}
	latest := sample{at: l.now, made: head.GetEvents(), taken: held.Events}
	n.pace.add(latest, shortPeriod)
	n.longPace.add(latest, longPeriod)
}

// owed reports whether the peer has long announced a batch that is not held.
func (l *link) owed() bool {
	n := &l.news
	n.mu.Lock()
	defer n.mu.Unlock()
	return l.now-n.goalAt > stuckAfter && l.gate.head(originOf(n.goal)).Seq < n.goal.GetSeq()
}

func (l *link) status() wire.Peer {
	n := &l.news
	n.mu.Lock()
	defer n.mu.Unlock()
	now, held := l.opts.Clock.Elapsed(), l.opts.Journal.Heads().Of(originOf(n.announced))
	p := wire.Peer{Region: l.peer, State: wire.PeerUp, ReceivedBytes: n.received.Load()}
	p.LagEvents = n.announced.GetEvents() - min(held.Events, n.announced.GetEvents())
	var lag time.Duration
	if held.Seq < n.announced.GetSeq() {
		if oldest := max(held.Stamp, vclock.Stamp(n.arriving.Load())); oldest > 0 {
			lag = l.opts.Time.Now().Sub(oldest.Time())
		}
		lag = max(lag, time.Millisecond)
	}
	switch {
	case !n.connected:
		p.State, lag = wire.PeerDown, max(lag, now-n.heardAt, time.Millisecond)
	case held.Seq < n.goal.GetSeq() && now-n.goalAt >= behindAfter:
		p.State = wire.PeerCatchingUp
		p.CatchUpEventsPerSecond, p.SecondsLeft = n.pace.forecast(p.LagEvents)
	case p.LagEvents == 0:
		lag = 0
	}
	if silence := now - n.heardAt; silence >= behindAfter {
		lag = max(lag, silence)
	}
	// A restart does not make a peer's last news any newer.
	if last := l.opts.Journal.Heads().OfMember(l.member).Stamp; n.announced == nil && last > 0 {
		lag = max(lag, l.opts.Time.Now().Sub(last.Time()))
	}
	p.LagSeconds, p.Digest = float64(lag.Round(time.Millisecond).Milliseconds())/1000, l.verdict(n.connected)
	return p
}

func (l *link) verdict(connected bool) string {
	switch matched, parted := l.opts.Ledger.Verdict(l.peer); {
	case parted:
		return wire.DigestDiffers
	case matched && connected:
		return wire.DigestAgrees
	}
	return wire.DigestUnknown
}
