package transport

import (
	"fmt"

	"replicator/internal/alarm"
)

// unwatchedAfter is how long a peer that is up may take to connect in turn: its
// longest backoff, after an attempt that hung.
const unwatchedAfter = maxBackoff + connectWithin

// watched counts a connection from the peer, until the returned function is called.
func (l *link) watched() (ended func()) {
	add := func(n int) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.watchers, l.watchedAt = l.watchers+n, l.opts.Clock.Elapsed()
	}
	add(1)
	return func() { add(-1) }
}

// checkReverse raises an alarm if the peer, which has just been heard, does not
// pull from this region. Nothing else here shows a cut in that direction: ticks
// still settle, and a third region relays the rest.
func (l *link) checkReverse(justConnected bool) {
	l.mu.Lock()
	now := l.opts.Clock.Elapsed()
	if justConnected || l.watchers > 0 {
		l.watchedAt = now
	}
	cut := now-l.watchedAt > unwatchedAfter
	l.mu.Unlock()
	detail := ""
	if cut {
		detail = fmt.Sprintf("%s is not pulling from %s, although the link the other way works; the status of %[1]s says why", l.peer, l.opts.Self.Region)
	}
	l.opts.Alarms.Set(alarm.LinkDown, "from "+l.peer, detail)
}
