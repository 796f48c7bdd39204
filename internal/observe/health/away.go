package health

import (
	"fmt"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/base/member"
	"replicator/internal/fold"
)

// checkAway keeps an alarm for each member that settling goes on without.
func (m *Monitor) checkAway(p fold.Progress) {
	away := m.waiter.Away()
	for _, back := range m.away.Without(away) {
		m.alarms.Set(alarm.MemberAway, back.Region, "")
	}
	m.away = away
	for _, gone := range away {
		m.alarms.Set(alarm.MemberAway, gone.Region, m.describeAway(gone, p))
	}
}

func (m *Monitor) describeAway(gone member.Member, p fold.Progress) string {
	detail := gone.Region + " is away"
	for _, a := range p.Absences {
		if a.Member == gone && a.Until == 0 {
			detail += " since " + a.Since.Time().Format(time.RFC3339)
		}
	}
	detail += fmt.Sprintf(": settling needs only %s; the writes of %s settle late; ack=all, trimming, and windows and joins that wait for all members wait for it", m.waiter.Awaited(), gone.Region)
	if m.waiter.View().Held.Has(gone) {
		return detail + fmt.Sprintf("; it is suspended until `region resume %s`", gone.Region)
	}
	return detail + "; it is readmitted by itself once it has caught up"
}
