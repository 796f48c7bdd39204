// Package skew decides what time a region stamps from. A stamp can never be
// taken back, so a wall clock that jumps, or that is far ahead of the peers'
// clocks, is not believed.
package skew

import (
	"fmt"
	"sync"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/base/clock"
	"replicator/internal/base/units"
)

// freshFor is how long a peer's reading counts.
const freshFor = 10 * time.Second

// reading is a time of day, and the moment at which it held.
type reading struct {
	time time.Time
	at   time.Duration
}

func (r reading) projected(now time.Duration) time.Time { return r.time.Add(now - r.at) }

// Guard tells a region the time. It is safe for concurrent use.
type Guard struct {
	region string
	clock  clock.Clock
	alarms *alarm.Board
	// tolerance is half of max_skew, so that a region distrusts its own clock
	// well before its peers would refuse its stamps.
	tolerance time.Duration

	mu    sync.Mutex
	last  reading
	peers map[string]reading
	// confirmed is set once a peer has agreed with the wall clock.
	confirmed bool
	// reported is how far off the alarm says that the wall clock is, or zero.
	reported time.Duration
}

// NewGuard returns a guard that starts by believing the wall clock.
func NewGuard(region string, maxSkew time.Duration, c clock.Clock, alarms *alarm.Board) *Guard {
	return &Guard{
		region: region, clock: c, alarms: alarms, tolerance: maxSkew / 2,
		last: reading{c.Wall(), c.Elapsed()}, peers: map[string]reading{},
	}
}

// Observe records what a peer's wall clock shows.
func (g *Guard) Observe(peer string, wall time.Time) {
	g.mu.Lock()
	g.peers[peer] = reading{wall, g.clock.Elapsed()}
	g.mu.Unlock()
	g.alarms.Set(alarm.ClockSkew, peer, g.describe(peer, wall, g.Now(), "the time in "+g.region+"; correct whichever is wrong"))
}

// Forget drops what was observed of a peer that has left.
func (g *Guard) Forget(peer string) {
	g.mu.Lock()
	delete(g.peers, peer)
	g.mu.Unlock()
	g.alarms.Set(alarm.ClockSkew, peer, "")
}

// Heard reports whether any peer's clock has been observed.
func (g *Guard) Heard() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.peers) > 0
}

// Now returns the wall clock if it is believable. Otherwise it returns the
// peers' time, or advances the last time that it gave by the monotonic clock.
func (g *Guard) Now() time.Time {
	g.mu.Lock()
	defer g.mu.Unlock()
	wall, elapsed := g.clock.Wall(), g.clock.Elapsed()
	var latest time.Time
	fresh, agreed := 0, false
	for _, r := range g.peers {
		if elapsed-r.at > freshFor {
			continue
		}
		fresh++
		theirs := r.projected(elapsed)
		agreed = agreed || g.near(theirs, wall)
		if theirs.After(latest) {
			latest = theirs
		}
	}

	now := wall
	projected := g.last.projected(elapsed)
	switch {
	case agreed:
		g.confirmed = true
	// One peer that falls behind does not outvote a clock that was confirmed.
	case fresh > 0 && wall.After(latest) && (fresh > 1 || !g.confirmed):
		now = latest
	case !g.near(wall, projected) && (fresh > 0 || wall.After(projected)):
		now = projected
	}
	g.last = reading{now, elapsed}
	if off := wall.Sub(now); (off == 0) != (g.reported == 0) || (off-g.reported).Abs() > time.Second {
		g.reported = off
		g.alarms.Set(alarm.ClockSkew, g.region, g.describe(g.region, wall, now,
			"the time that it stamps from; correct the clock, or restart the node if the clock is right"))
	}
	return now
}

func (g *Guard) near(a, b time.Time) bool { return a.Sub(b).Abs() <= g.tolerance }

// describe says how a region's clock is off, or nothing if it is not.
func (g *Guard) describe(region string, wall, now time.Time, against string) string {
	if g.near(wall, now) {
		return ""
	}
	side := "ahead of"
	if wall.Before(now) {
		side = "behind"
	}
	return fmt.Sprintf("the clock of %s is %s %s %s", region, units.FormatDuration(wall.Sub(now).Abs().Round(time.Second)), side, against)
}
