package chaos

import (
	"math"
	"time"
)

// Shape is what a link does to the bytes in each direction. A field that is zero or negative has no effect.
type Shape struct {
	// Delay is the time for one way, so a round trip takes twice as long.
	Delay time.Duration
	// Jitter is the most that is added to Delay, at random.
	Jitter time.Duration
	// BytesPerSecond is the bandwidth, which all connections share.
	BytesPerSecond int64
	// Loss is the share of packets, from 0 to 1, that are lost once and sent again. Such
	// a packet arrives a round trip and 200 ms late, and holds up the bytes behind
	// it. The sender is not slowed as congestion control would slow it.
	Loss float64
}

const (
	// packetSize is the payload of a TCP segment on Ethernet.
	packetSize = 1460
	// retransmitAfter is the least time that Linux adds to a round trip before it sends a packet again.
	retransmitAfter = 200 * time.Millisecond
)

// schedule says when the last of size bytes leaves, and when it arrives.
func (n *Network) schedule(d direction, size int, now time.Time) (sent, due time.Time) {
	n.mu.Lock()
	defer n.mu.Unlock()
	p := n.path(d)
	sent = now
	if p.BytesPerSecond > 0 {
		// Timers wake late. Without this slack, each lateness would be bandwidth lost.
		if idle := now.Add(-10 * time.Millisecond); p.busyUntil.Before(idle) {
			p.busyUntil = idle
		}
		p.busyUntil = p.busyUntil.Add(time.Duration(size) * time.Second / time.Duration(p.BytesPerSecond))
		if p.busyUntil.After(now) {
			sent = p.busyUntil
		}
	}
	delay := max(0, p.Delay)
	jitter := time.Duration(n.rand.Uint64N(uint64(max(0, p.Jitter)) + 1))
	due = sent.Add(delay).Add(jitter)
	if p.Loss > 0 {
		packets := math.Ceil(float64(size) / packetSize)
		allArrive := math.Pow(1-min(p.Loss, 1), packets)
		if n.rand.Float64() >= allArrive {
			due = due.Add(2*delay + retransmitAfter)
		}
	}
	return sent, due
}
