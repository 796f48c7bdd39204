package links

import (
	"fmt"
	"math"
	"time"

	"replicator/internal/base/alarm"
)

// A link's pace is measured over the last few periods. It must lose ground in
// each of them for an alarm, so that one burst raises none. The long periods are
// for producers that send only now and then.
const (
	shortPeriod = 2 * time.Second
	longPeriod  = time.Minute
	pacePeriods = 3
)

// sample counts the events that the peer has made, and that this region has taken.
type sample struct {
	at          time.Duration
	made, taken uint64
}

// pace holds samples a period apart, and then the latest.
type pace []sample

func (p *pace) add(s sample, period time.Duration) {
	if n := len(*p); n >= 2 && (*p)[n-1].at-(*p)[n-2].at < period {
		*p = (*p)[:n-1]
	}
	*p = append(*p, s)
	if len(*p) > pacePeriods+2 {
		*p = (*p)[1:]
	}
}

func rates(from, to sample) (made, taken float64) {
	seconds := max(to.at-from.at, time.Millisecond).Seconds()
	return (float64(to.made) - float64(from.made)) / seconds, (float64(to.taken) - float64(from.taken)) / seconds
}

// forecast returns the events taken in a second and, if that gains on the peer,
// the seconds until the lag is gone.
func (p pace) forecast(lag uint64) (rate float64, secondsLeft *float64) {
	made, taken := rates(p[max(0, len(p)-3)], p[len(p)-1])
	if taken > made {
		secondsLeft = new(math.Ceil(float64(lag) / (taken - made)))
	}
	return math.Round(taken), secondsLeft
}

// losing reports whether the peer has made more than was taken in every whole period.
func (p pace) losing() (made, taken float64, losing bool) {
	if len(p) < pacePeriods+2 {
		return 0, 0, false
	}
	for i := range pacePeriods {
		if made, taken := rates(p[i], p[i+1]); made <= taken {
			return 0, 0, false
		}
	}
	made, taken = rates(p[0], p[pacePeriods])
	return made, taken, true
}

func (l *link) checkPace() {
	l.state.mu.Lock()
	made, taken, losing := l.state.pace.losing()
	if !losing {
		made, taken, losing = l.state.longPace.losing()
	}
	l.state.mu.Unlock()
	if losing && l.throttled > 0 && l.now-l.throttled < shortPeriod {
		l.opts.Alarms.RaiseFor(shortPeriod, alarm.NeverCatchesUp, l.peer, fmt.Sprintf(
			"%s will never catch up with %s, which takes %.0f new events a second while the link's limits let %.0f through; raise `links` in the file of %[1]s and send SIGHUP",
			l.opts.Self.Region, l.peer, made, taken))
	}
}
