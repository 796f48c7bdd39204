package webhook

import (
	"sync"
	"time"

	"github.com/google/uuid"
)

const (
	minProbePause = 250 * time.Millisecond
	maxProbePause = 5 * time.Second
	// downAfter is how many events' failures in a row are taken for the endpoint's.
	downAfter = 5
	// forgetAfter ends an outage in which nothing is left to post. It is longer than maxBackoff.
	forgetAfter = 6 * time.Minute
	maxSuspects = 4096
)

// breaker is a circuit breaker: it decides when a post may begin, and whether a failure is the
// event's or the endpoint's. Its times are on the monotonic clock. It is safe for concurrent use.
type breaker struct {
	mu sync.Mutex
	// outage is the cause of the last failure, while the endpoint is down. Posts are then probes, a pause apart.
	outage           string
	pause, nextProbe time.Duration
	// pausedUntil outlasts the outage, since the success of an earlier post does not take back a Retry-After.
	pausedUntil time.Duration
	// streak counts the failures since the last success, of which the last was at failedAt.
	streak   int
	failedAt time.Duration

	successes uint64
	// suspects holds what successes was when an event last went unanswered.
	suspects map[uuid.UUID]uint64
}

// state returns the cause of the outage, or "", and how long the next post must wait.
func (b *breaker) state(now time.Duration) (outage string, wait time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.outage, b.wait(now)
}

func (b *breaker) wait(now time.Duration) time.Duration {
	return max(0, b.pausedUntil-now, b.nextProbe-now)
}

// admit reports whether a post may begin now.
func (b *breaker) admit(now time.Duration) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.wait(now) > 0 {
		return false
	}
	if b.outage != "" {
		b.nextProbe = now + b.pause
	}
	return true
}

// idle notes that there was nothing to post.
func (b *breaker) idle(now time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if now-max(b.failedAt, b.pausedUntil, b.nextProbe) > forgetAfter {
		b.reset()
	}
}

func (b *breaker) reset() { b.outage, b.pause, b.nextProbe, b.streak = "", 0, 0, 0 }

// record takes the outcome of a post, and reports whether it uses up one of the event's deliveries.
func (b *breaker) record(id uuid.UUID, r response, now time.Duration) (counts bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if r.verdict == taken {
		b.successes++
		delete(b.suspects, id)
		b.reset()
		return true
	}
	b.streak++
	b.failedAt = now
	counts = r.verdict == failed || r.verdict == unanswered && b.blame(id)
	switch {
	case !counts:
		// Posts that were under way together fail together, and lengthen the pause once.
		if now >= b.pausedUntil {
			b.pause = min(2*b.pause, maxProbePause)
		}
		b.outage, b.pause = r.cause, max(b.pause, minProbePause)
		b.pausedUntil = max(b.pausedUntil, now+max(b.pause, r.retryAfter))
	case b.streak >= downAfter:
		// The pause stays short, since good events may lie behind a run of bad ones.
		b.outage, b.pause = r.cause, minProbePause
	}
	return counts
}

// blame reports whether the endpoint has taken another event since it last left this one unanswered.
func (b *breaker) blame(id uuid.UUID) bool {
	before, suspected := b.suspects[id]
	if b.suspects == nil || len(b.suspects) == maxSuspects {
		b.suspects = map[uuid.UUID]uint64{}
	}
	b.suspects[id] = b.successes
	return suspected && b.successes > before
}
