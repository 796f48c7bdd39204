package links

import (
	"fmt"

	"replicator/internal/base/alarm"
	"replicator/transport"
)

// unwatchedAfter is how long a peer that is up may take to connect in turn: its
// longest backoff, after an attempt that hung.
const unwatchedAfter = transport.MaxBackoff + silentAfter

// countWatchers notes connections from the peer as they begin and end.
func (l *link) countWatchers(change int) {
	s := &l.state
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watchers += change
	s.watchedAt = l.opts.Clock.Elapsed()
}

// checkReverse raises an alarm if the peer, which has just been heard, does not
// pull from this region. Nothing else here shows a failure in that direction: ticks
// still settle, and a third region relays the rest.
func (l *link) checkReverse(justConnected bool) {
	s := &l.state
	s.mu.Lock()
	if justConnected || s.watchers > 0 {
		s.watchedAt = l.now
	}
	unwatched := l.now-s.watchedAt > unwatchedAfter
	s.mu.Unlock()
	detail := ""
	if unwatched {
		detail = fmt.Sprintf("%s is not pulling from %s, although the link the other way works; the status of %[1]s says why", l.peer, l.opts.Self.Region)
	}
	l.opts.Alarms.Set(alarm.LinkDown, "from "+l.peer, detail)
}
