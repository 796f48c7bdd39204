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

// peerState is what a link knows of its peer. Any goroutine may read it.
type peerState struct {
	received atomic.Uint64
	// arriving is the stamp of the peer's batch that was received last.
	arriving atomic.Int64

	mu        sync.Mutex
	connected bool
	heardAt   time.Duration
	// announced is the peer's own head in its last beat. goal is the one that this region is
	// working towards, which was announced at goalAt.
	announced, goal *linkpb.Head
	goalAt          time.Duration
	pace, longPace  pace
	// watchers counts the peer's connections to this region, and watchedAt is when
	// it last had one or could not be expected to.
	watchers  int
	watchedAt time.Duration
}

func (s *peerState) disconnected() (wasUp bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	wasUp, s.connected = s.connected, false
	return wasUp
}

func (s *peerState) lastHeard() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.heardAt
}

// recordBeat notes what a beat announces. After a new connection, the link is catching up until it
// holds all that the first beat announced.
func (l *link) recordBeat(hello *linkpb.Hello, first bool) {
	head := &linkpb.Head{Region: hello.GetRegion(), Incarnation: hello.GetIncarnation()}
	for _, h := range hello.GetHeads() {
		if originOf(h) == originOf(hello) {
			head = h
		}
	}
	s, held := &l.state, l.opts.Journal.Heads().Of(originOf(head))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.connected = true
	s.announced, s.heardAt = head, l.now
	if first {
		s.goal, s.goalAt = head, l.now-behindAfter
		s.pace, s.longPace = nil, nil
	} else if held.Seq >= s.goal.GetSeq() {
		s.goal, s.goalAt = head, l.now
	}
	latest := sample{at: l.now, made: head.GetEvents(), taken: held.Events}
	s.pace.add(latest, shortPeriod)
	s.longPace.add(latest, longPeriod)
}

// overdue reports whether a batch that the peer announced more than stuckAfter ago has yet to come.
func (l *link) overdue() bool {
	s := &l.state
	s.mu.Lock()
	defer s.mu.Unlock()
	return l.now-s.goalAt > stuckAfter && l.gate.head(originOf(s.goal)).Seq < s.goal.GetSeq()
}

func (l *link) status() wire.Peer {
	s := &l.state
	s.mu.Lock()
	defer s.mu.Unlock()
	now, held := l.opts.Clock.Elapsed(), l.opts.Journal.Heads().Of(originOf(s.announced))
	p := wire.Peer{Region: l.peer, State: wire.PeerUp, ReceivedBytes: s.received.Load()}
	p.LagEvents = s.announced.GetEvents() - min(held.Events, s.announced.GetEvents())
	var lag time.Duration
	if held.Seq < s.announced.GetSeq() {
		if oldest := max(held.Stamp, vclock.Stamp(s.arriving.Load())); oldest > 0 {
			lag = l.opts.Time.Now().Sub(oldest.Time())
		}
		lag = max(lag, time.Millisecond)
	}
	switch {
	case !s.connected:
		p.State, lag = wire.PeerDown, max(lag, now-s.heardAt, time.Millisecond)
	case held.Seq < s.goal.GetSeq() && now-s.goalAt >= behindAfter:
		p.State = wire.PeerCatchingUp
		p.CatchUpEventsPerSecond, p.SecondsLeft = s.pace.forecast(p.LagEvents)
	case p.LagEvents == 0:
		lag = 0
	}
	if silence := now - s.heardAt; silence >= behindAfter {
		lag = max(lag, silence)
	}
	// Until the first beat after a restart, the lag is the age of the peer's last batch.
	if last := l.opts.Journal.Heads().OfMember(l.member).Stamp; s.announced == nil && last > 0 {
		lag = max(lag, l.opts.Time.Now().Sub(last.Time()))
	}
	p.LagSeconds = float64(lag.Round(time.Millisecond).Milliseconds()) / 1000
	p.Digest = l.digestVerdict(s.connected)
	if oldest := l.opts.Ledger.Uncompared(l.peer); oldest != 0 && p.Digest == wire.DigestAgrees {
		p.DigestLagSeconds = float64(max(1, l.opts.Time.Now().Sub(oldest.Time()).Milliseconds())) / 1000
	}
	return p
}

func (l *link) digestVerdict(connected bool) string {
	switch matched, parted := l.opts.Ledger.Verdict(l.peer); {
	case parted:
		return wire.DigestDiffers
	case matched && connected:
		return wire.DigestAgrees
	}
	return wire.DigestUnknown
}
