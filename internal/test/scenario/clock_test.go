package scenario

import (
	"sync"
	"time"

	"replicator/internal/base/clock"
)

// Every pushClock starts at noon on this day, so that a script can name times.
const today = "2025-01-31T"

var noon = time.Date(2025, 1, 31, 12, 0, 0, 0, time.UTC)

// pushClock runs like the machine's clock, and can also be pushed forward.
type pushClock struct {
	start time.Time

	mu     sync.Mutex
	pushed time.Duration
	timers map[*time.Timer]time.Duration
	wrong  map[string]time.Duration
}

func newPushClock() *pushClock {
	return &pushClock{start: time.Now(), timers: map[*time.Timer]time.Duration{}, wrong: map[string]time.Duration{}}
}

func (c *pushClock) elapsed() time.Duration { return time.Since(c.start) + c.pushed }

func (c *pushClock) Elapsed() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.elapsed()
}

func (c *pushClock) Wall() time.Time { return noon.Add(c.Elapsed()) }

func (c *pushClock) After(d time.Duration) <-chan time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	due := make(chan time.Time, 1)
	var timer *time.Timer
	timer = time.AfterFunc(d, func() {
		due <- c.Wall()
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.timers, timer)
	})
	c.timers[timer] = c.elapsed() + d
	return due
}

func (c *pushClock) push(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pushed += d
	for timer, due := range c.timers {
		if timer.Stop() {
			timer.Reset(due - c.elapsed())
		}
	}
}

// setWrong puts one region's wall clock ahead of the true time.
func (c *pushClock) setWrong(region string, ahead time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.wrong[region] = ahead
}

func (c *pushClock) of(region string) clock.Clock { return regionClock{c, region} }

type regionClock struct {
	*pushClock
	region string
}

func (c regionClock) Wall() time.Time {
	wall := c.pushClock.Wall()
	c.mu.Lock()
	defer c.mu.Unlock()
	return wall.Add(c.wrong[c.region])
}
