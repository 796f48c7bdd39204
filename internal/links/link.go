package links

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/base/member"
	"replicator/internal/links/peernet"
	"replicator/transport"
)

// refusalLife is how long the alarm outlasts a refusal, so that it spans the next attempt.
const refusalLife = 3 * transport.MaxBackoff

// alarmAfter is how long a peer may go unheard while some of its nodes have yet to be tried.
// It lets one silent node pass, and not two.
const alarmAfter = 3 * silentAfter / 2

// link pulls from one peer, through one connection after another.
type link struct {
	*Links
	member    member.Member
	peer      string
	addresses []string
	state     peerState
	// called is set when the peer connects to this region, which shows that it is up.
	called atomic.Bool

	conn *connection
	// An attempt tries each node of the peer in turn. attempts counts those that failed, node
	// is the one being tried, and tried is how many have failed in this attempt.
	attempts, node, tried int
	backoff               transport.Backoff
	retryAt               time.Duration
	// eager lets a call from the peer end the backoff early.
	eager bool
	// failed is set from a failed attempt until the next handshake.
	failed bool
	// heldBack is when the link last waited for something other than the network,
	// and throttled when that was its limits.
	heldBack, throttled time.Duration
}

func newLink(ls *Links, m member.Member, addresses []string) *link {
	now := ls.opts.Clock.Elapsed()
	return &link{Links: ls, member: m, peer: m.Region, addresses: addresses, heldBack: now, state: peerState{heardAt: now}}
}

func (l *link) address() string { return l.addresses[l.node%len(l.addresses)] }

func (l *link) step() (worked bool) {
	if len(l.addresses) == 0 {
		l.failed = true
		l.opts.Alarms.Set(alarm.LinkDown, l.peer, fmt.Sprintf("%s has no address for %s; add it to `peers`, and restart", l.opts.Self.Region, l.peer))
		return false
	}
	if l.conn == nil {
		called := l.called.Swap(false)
		if l.now < l.retryAt && (!called || !l.eager) {
			l.stepAgainIn(l.retryAt - l.now)
			return false
		}
		l.conn = l.connect()
	}
	worked, err := l.conn.step()
	if errors.Is(err, errWindowChanged) || errors.Is(err, peernet.ErrRenewed) {
		l.reconnect()
	} else if err != nil {
		l.fail(err)
	}
	return worked || err != nil
}

// reconnect replaces a connection that has not failed. The new one inherits its silence, or
// a peer that has gone would show as up for as long as connections were replaced.
func (l *link) reconnect() {
	readAt := l.conn.readAt
	l.disconnect()
	l.conn = l.connect()
	l.conn.readAt = readAt
}

func (l *link) disconnect() {
	if l.conn != nil {
		l.conn.Close()
		l.conn = nil
	}
}

// retire ends the link to a member that has been fenced.
func (l *link) retire() {
	l.disconnect()
	l.opts.Time.Forget(l.peer)
	l.opts.Ledger.Forget(l.peer)
	for _, subject := range []string{l.peer, "from " + l.peer} {
		l.opts.Alarms.Set(alarm.LinkDown, subject, "")
		l.opts.Alarms.Set(alarm.LinkRefused, subject, "")
	}
}

func (l *link) fail(err error) {
	wasUp := l.state.disconnected()
	if wasUp && l.now-l.conn.began > transport.MaxBackoff {
		l.backoff = transport.Backoff{}
	}
	l.disconnect()
	self, refused := l.opts.Self.Region, transport.Refused(err)
	if refused {
		l.opts.Alarms.RaiseFor(refusalLife, alarm.LinkRefused, l.peer, fmt.Sprintf("the link from %s to %s at %s is refused: %v", self, l.peer, l.address(), err))
	}
	defer func() { l.node++ }()
	// Only the leader of a region serves links, so the other nodes are tried at once.
	if wasUp {
		l.tried = 0
	}
	l.tried++
	triedAll := l.tried >= len(l.addresses)
	if triedAll || l.now-l.state.lastHeard() >= alarmAfter {
		l.opts.Alarms.Set(alarm.LinkDown, "from "+l.peer, "")
		l.opts.Alarms.Set(alarm.LinkDown, l.peer, fmt.Sprintf("%s cannot pull from %s at %s: %v", self, l.peer, l.address(), err))
	}
	if !triedAll {
		return
	}
	l.tried = 0
	// If two regions that refuse each other each answered a call with a call, neither would back off.
	l.eager = !refused && !wasUp
	l.failed = true
	l.attempts++
	l.retryAt = l.now + l.backoff.Next(l.opts.Random())
}
