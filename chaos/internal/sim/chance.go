package sim

import (
	"math/bits"
	"math/rand/v2"
	"time"
)

// chance is the one source of a run's choices.
type chance struct{ *rand.Rand }

func (c chance) oneIn(n int) bool { return c.IntN(n) == 0 }

// scale draws from low to high so that each order of magnitude is as likely as the next.
func (c chance) scale(low, high int64) int64 {
	n := low << c.IntN(bits.Len64(uint64(high/low)))
	return n + c.Int64N(min(n, high-n+1))
}

func (c chance) span(low, high time.Duration) time.Duration {
	return time.Duration(c.scale(int64(low), int64(high)))
}

func (c chance) upTo(d time.Duration) time.Duration { return time.Duration(c.Int64N(int64(d) + 1)) }

func pick[T any](c chance, from ...T) T { return from[c.IntN(len(from))] }
