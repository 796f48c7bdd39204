package links

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/journal/batch"
	"replicator/internal/links/linkpb"
	"replicator/internal/links/peernet"
	"replicator/internal/mesh/digests"
	"replicator/transport"
	"replicator/vclock"
)

const (
	// silentAfter ends a connection that moves no bytes. Beats keep a sound one
	// moving, also while its batches wait at the gate or for tokens.
	silentAfter = 5 * time.Second
	// stuckAfter ends one whose beats announce batches that never come.
	stuckAfter = 30 * time.Second
)

// errWindowChanged asks for a new connection: gRPC fixes the window when it connects.
var errWindowChanged = errors.New("the link's limits have changed")

// connection is one attempt of a link, from its handshake to its failure.
type connection struct {
	*link
	peernet.Conn
	began  time.Duration
	window int32
	// counted is how many bytes had come by readAt.
	counted uint64
	readAt  time.Duration

	beats    peernet.Stream[*linkpb.Beat]
	throttle *transport.Throttle
	// pulls is empty until the handshake. The first is that of the peer's own batches.
	pulls []*pull
	// peerCuts are those that the peer has signed.
	peerCuts batch.Cuts
	// relayAfter says when each origin may next be pulled through this peer.
	relayAfter map[vclock.Origin]time.Duration
}

func (l *link) connect() *connection {
	c := &connection{link: l, began: l.now, readAt: l.now, window: l.limits.Load().Window(), relayAfter: map[vclock.Origin]time.Duration{}}
	c.Conn = l.opts.Network.Connect(l.peer, l.address(), c.window, l.wake)
	c.beats = c.Watch(l.hello(l.peer))
	return c
}

func (c *connection) step() (worked bool, err error) {
	beat, worked, err := c.beats.Next()
	if worked {
		err = c.takeBeat(beat)
	}
	for i := 0; i < len(c.pulls) && err == nil; i++ {
		var moved bool
		moved, err = c.pulls[i].step()
		worked = worked || moved
	}
	if err != nil {
		return worked, err
	}
	c.pulls = slices.DeleteFunc(c.pulls, (*pull).endRelay)
	return worked, c.watchdog()
}

// watchdog returns an error if the connection should end.
func (c *connection) watchdog() error {
	if received := c.Received(); received > c.counted {
		c.state.received.Add(received - c.counted)
		c.counted, c.readAt = received, c.now
	}
	switch {
	case c.now-c.readAt > silentAfter-2*lookEvery:
		return fmt.Errorf("nothing has come from it for %s", silentAfter)
	case len(c.pulls) > 0 && c.now-c.pulls[0].fedAt > stuckAfter && c.overdue():
		return fmt.Errorf("it has announced batches, and sent none for %s", stuckAfter)
	case c.limits.Load().Window() != c.window:
		return errWindowChanged
	}
	return nil
}

// takeBeat shakes hands on the first beat, and starts the pull.
func (c *connection) takeBeat(beat *linkpb.Beat) error {
	hello, first := beat.GetHello(), len(c.pulls) == 0
	if first {
		if err := c.shakeHands(hello); err != nil {
			return err
		}
	}
	c.peerCuts = c.hearHello(hello).Cuts
	c.opts.Time.Observe(c.peer, time.Unix(beat.GetWallUnixSeconds(), int64(beat.GetWallNanos())))
	for _, m := range beat.GetMarks() {
		digest := digests.Digest{Name: m.GetName(), Position: m.GetPosition()}
		copy(digest.Sum[:], m.GetDigest())
		c.opts.Ledger.Compare(c.peer, digest)
	}
	c.recordBeat(hello, first)
	c.checkReverse(first)
	c.checkPace()
	if first {
		c.opts.Alarms.Set(alarm.LinkDown, c.peer, "")
		c.introduce()
		c.failed = false
		c.heldBack = c.now
		c.throttle = transport.NewThrottle(c.now)
		c.startPull(&pull{origin: originOf(hello), direct: true}, c.gate.head(originOf(hello)).Seq)
	}
	return nil
}
