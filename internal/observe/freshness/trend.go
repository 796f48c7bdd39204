package freshness

import (
	"math"
	"time"

	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// trendOver is the least time over which a queue's speed is measured.
const trendOver = 2 * time.Second

// trend follows the stamp of a queue's oldest event. A queue gains if that moves faster than time.
type trend struct {
	at, oldest vclock.Stamp
	speed      float64
	// until is when a queue that has not moved again counts as standing still.
	until vclock.Stamp
}

func (t *trend) observe(now, oldest vclock.Stamp) {
	switch passed := time.Duration(now - t.at); {
	case oldest == 0 || t.oldest == 0 || oldest < t.oldest || passed < 0:
		*t = trend{at: now, oldest: oldest}
	case oldest > t.oldest && passed >= trendOver:
		*t = trend{at: now, oldest: oldest, speed: float64(oldest-t.oldest) / float64(passed), until: now.Add(2 * passed)}
	}
}

func (t *trend) secondsLeft(now vclock.Stamp) *float64 {
	// A reader that had caught up when it last moved only waits for its next commit. Its speed is 1, give or take noise.
	if t.speed <= 1 || now > t.until || t.at < t.oldest.Add(lateAfter) {
		return nil
	}
	return new(math.Ceil(age(now, t.oldest) / (t.speed - 1)))
}

// age returns how long an event has waited. It is above 0 for any stamp, even one from a clock that is ahead.
func age(now, since vclock.Stamp) float64 {
	if since == 0 {
		return 0
	}
	return float64(max(time.Duration(now-since).Milliseconds(), 1)) / 1000
}

// rateSamples is how many reviews a rate spans.
const rateSamples = 5

type sample struct {
	at   time.Duration
	held batch.Heads
}

// rates counts each origin's events as they reach the journal.
type rates []sample

func (r *rates) add(at time.Duration, held batch.Heads) {
	*r = append((*r)[max(0, len(*r)-rateSamples):], sample{at, held})
}

func (r rates) byRegion() map[string]float64 {
	first, last := r[0], r[len(r)-1]
	perSecond := map[string]float64{}
	for _, h := range last.held {
		if before := first.held.Of(h.Origin).Events; h.Events > before && last.at > first.at {
			perSecond[h.Origin.Region] += math.Round(10*float64(h.Events-before)/(last.at-first.at).Seconds()) / 10
		}
	}
	return perSecond
}
