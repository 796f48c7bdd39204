package links

import (
	"fmt"

	"replicator/internal/base/alarm"
	"replicator/transport/core"
)

// unwatchedAfter is how long a peer that is up may take to connect in turn: its
// longest backoff, after an attempt that hung.
const unwatchedAfter = transport.MaxBackoff + silentAfter

// countWatchers notes connections from the peer as they begin and end.
func (l *link) countWatchers(change int) {
	n := &l.news
	n.mu.Lock()
	defer n.mu.Unlock()
	n.watchers, n.watchedAt = n.watchers+change, l.opts.Clock.Elapsed()
}

// checkReverse raises an alarm if the peer, which has just been heard, does not
// pull from this region. Nothing else here shows a cut in that direction: ticks
// still settle, and a third region relays the rest.
func (l *link) checkReverse(justConnected bool) {
	n := &l.news
	n.mu.Lock()
	if justConnected || n.watchers > 0 {
		n.watchedAt = l.now
	}
	cut := l.now-n.watchedAt > unwatchedAfter
	n.mu.Unlock()
	detail := ""
	if cut {
		detail = fmt.Sprintf("%s is not pulling from %s, although the link the other way works; the status of %[1]s says why", l.peer, l.opts.Self.Region)
	}
	l.opts.Alarms.Set(alarm.LinkDown, "from "+l.peer, detail)
}
