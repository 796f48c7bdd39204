// Package health watches a running region for what no request would show: a fold that stands
// still, twins that differ, a removal, a disk that fills, and damage in parts of the journal that nobody reads.
package health

import (
	"fmt"
	"strings"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/base/member"
	"replicator/internal/feed/await"
	"replicator/internal/fold"
	"replicator/vclock"
)

const (
	// stalledAfter is how long log time may stand still before that is an alarm.
	stalledAfter = 5 * time.Second
	// mismatchShownFor is how long, in log time, twins that differ stay on the board.
	mismatchShownFor = time.Hour
)

// Monitor raises and clears the alarms that follow from the fold. It belongs to one goroutine.
type Monitor struct {
	waiter      *await.Waiter
	checkMember func() error
	alarms      *alarm.Board

	// logTime was first seen at movedAt, on the monotonic clock.
	logTime vclock.Stamp
	movedAt time.Duration
	// away is the members that have an alarm.
	away member.Set
	// shed is how many early deletions have been reported.
	shed uint64
}

// NewMonitor takes a checkMember that returns an error once the region has been removed.
func NewMonitor(waiter *await.Waiter, checkMember func() error, alarms *alarm.Board) *Monitor {
	return &Monitor{waiter: waiter, checkMember: checkMember, alarms: alarms, movedAt: waiter.Clock.Elapsed()}
}

// Check brings the alarms up to date.
func (m *Monitor) Check() {
	p := m.waiter.Fold.Progress()
	m.alarms.Set(alarm.NotSettling, "", m.stall(p))
	m.checkAway(p)
	m.alarms.Set(alarm.Removed, "", m.removal())
	m.alarms.Set(alarm.TwinsDiffer, "", mismatch(p))
}

func (m *Monitor) stall(p fold.Progress) (detail string) {
	now := m.waiter.Clock.Elapsed()
	if p.LogTime() != m.logTime {
		m.logTime, m.movedAt = p.LogTime(), now
	}
	if now-m.movedAt < stalledAfter {
		return ""
	}
	detail = "nothing is settling in " + m.waiter.Self.Region
	if waiting := m.waiter.WaitingFor(); len(waiting) > 0 {
		detail += ": it waits for " + strings.Join(waiting, ", ")
	}
	return detail
}

func (m *Monitor) removal() (detail string) {
	if err := m.checkMember(); err != nil {
		return err.Error()
	}
	return ""
}

func mismatch(p fold.Progress) (detail string) {
	if last := p.Mismatch; last.Count > 0 && p.LogTime() < last.Stamp.Add(mismatchShownFor) {
		return fmt.Sprintf("%s (%d such twins in all)", last.Detail, last.Count)
	}
	return ""
}
