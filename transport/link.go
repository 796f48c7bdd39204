package transport

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"replicator/internal/alarm"
	"replicator/internal/pb/linkpb"
	"replicator/internal/wire"
	"replicator/vclock"
)

const (
	minBackoff = 50 * time.Millisecond
	maxBackoff = 3 * time.Second
	// A link is catching up when it lacks what the peer announced this long ago.
	behindAfter = 2 * time.Second
)

// link pulls from one peer, through one connection after another.
type link struct {
	*Links
	peer      string
	addresses []string
	retry     chan struct{}
	throttle  throttle
	received  atomic.Uint64
	// heldBack is when the link last waited for something other than the network.
	heldBack atomic.Int64

	mu        sync.Mutex
	connected bool
	failed    bool
	heardAt   time.Duration
	// announced is the peer's own head in its last beat, and goal in the beat of goalAt.
	announced, goal *linkpb.Head
	goalAt          time.Duration
	// watchers counts the peer's connections to this region, and watchedAt is when
	// it last had one or could not be expected to.
	watchers  int
	watchedAt time.Duration
	// arriving is the stamp of the peer's batch that was received last.
	arriving vclock.Stamp
}

func newLink(ls *Links, peer string, addresses []string) *link {
	l := &link{Links: ls, peer: peer, addresses: addresses, retry: make(chan struct{}, 1), heardAt: ls.opts.Clock.Elapsed()}
	l.throttle = newThrottle(ls.opts.Clock, &ls.limits)
	l.markHeldBack()
	return l
}

func (l *link) markHeldBack() { l.heldBack.Store(int64(l.opts.Clock.Elapsed())) }

// retryNow cuts a backoff short, since the peer has just shown that it is there.
func (l *link) retryNow() {
	select {
	case l.retry <- struct{}{}:
	default:
	}
}

func (l *link) run(ctx context.Context) {
	backoff := minBackoff
	for attempt := 0; ; attempt++ {
		address, began := l.addresses[attempt%len(l.addresses)], l.opts.Clock.Elapsed()
		err := l.connect(ctx, address)
		if ctx.Err() != nil {
			return
		}
		if errors.Is(err, errWindowChanged) {
			attempt--
			continue
		}
		wasUp := l.fail(address, err)
		if attempt == 0 && l.untried.Add(-1) == 0 {
			l.introduce()
		}
		if wasUp && l.opts.Clock.Elapsed()-began > maxBackoff {
			backoff = minBackoff
		}
		// Two regions that refuse each other must not spur each other on.
		retry := l.retry
		if refused(err) || wasUp {
			retry = nil
		}
		select {
		case <-l.opts.Clock.After(backoff/2 + rand.N(backoff/2)):
		case <-retry:
		case <-ctx.Done():
			return
		}
		backoff = min(2*backoff, maxBackoff)
	}
}

func refused(err error) bool {
	return errors.As(err, new(refusal)) || status.Code(err) == codes.FailedPrecondition
}

func (l *link) fail(address string, err error) (wasUp bool) {
	l.mu.Lock()
	wasUp, l.connected, l.failed = l.connected, false, true
	l.mu.Unlock()
	self, cause := l.opts.Self.Region, status.Convert(err).Message()
	if refused(err) {
		l.opts.Alarms.RaiseFor(refusalLife, alarm.LinkRefused, l.peer, fmt.Sprintf("the link from %s to %s at %s is refused: %s", self, l.peer, address, cause))
	}
	l.opts.Alarms.Set(alarm.LinkDown, "from "+l.peer, "")
	l.opts.Alarms.Set(alarm.LinkDown, l.peer, fmt.Sprintf("%s cannot pull from %s at %s: %s", self, l.peer, address, cause))
	return wasUp
}

// heard records a beat. After a new connection, the link is catching up until it
// holds all that the first beat announced.
func (l *link) heard(beat *linkpb.Beat, first bool) {
	hello, now := beat.GetHello(), l.opts.Clock.Elapsed()
	head := &linkpb.Head{Region: hello.GetRegion(), Incarnation: hello.GetIncarnation()}
	for _, h := range hello.GetHeads() {
		if originOf(h) == originOf(hello) {
			head = h
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.connected, l.failed, l.heardAt, l.announced = true, false, now, head
	if first {
		l.goal, l.goalAt = head, now-behindAfter
	} else if l.opts.Journal.Heads().Of(originOf(head)).Seq >= l.goal.GetSeq() {
		l.goal, l.goalAt = head, now
	}
}

func (l *link) isDown() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.failed
}

func (l *link) status() wire.Peer {
	l.mu.Lock()
	defer l.mu.Unlock()
	now, held := l.opts.Clock.Elapsed(), l.opts.Journal.Heads().OfRegion(l.peer)
	p := wire.Peer{Region: l.peer, State: wire.PeerUp, ReceivedBytes: l.received.Load()}
	p.LagEvents = l.announced.GetEvents() - min(held.Events, l.announced.GetEvents())
	var lag time.Duration
	if held.Seq < l.announced.GetSeq() {
		if oldest := max(held.Stamp, l.arriving); oldest > 0 {
			lag = l.opts.Time.Now().Sub(oldest.Time())
		}
		lag = max(lag, time.Millisecond)
	}
	switch {
	case !l.connected:
		p.State, lag = wire.PeerDown, max(lag, now-l.heardAt, time.Millisecond)
	case held.Seq < l.goal.GetSeq() && now-l.goalAt >= behindAfter:
		p.State = wire.PeerCatchingUp
	case p.LagEvents == 0:
		lag = 0
	}
	p.LagSeconds = lag.Round(time.Millisecond).Seconds()
	return p
}
