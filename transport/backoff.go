package transport

import "time"

const minBackoff = 50 * time.Millisecond

// MaxBackoff bounds the pauses of a [Backoff].
const MaxBackoff = 3 * time.Second

// Backoff spaces attempts to connect. The zero value is a link that has not failed.
type Backoff struct{ last time.Duration }

// Next returns the next pause: from half to all of a span that doubles from 50 ms to
// [MaxBackoff]. Any random number will do for the jitter.
func (b *Backoff) Next(random uint64) time.Duration {
	b.last = min(max(minBackoff, 2*b.last), MaxBackoff)
	return b.last/2 + time.Duration(random%uint64(b.last/2))
}
