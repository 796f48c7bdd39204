package drill

import (
	"maps"
	"math"
	"slices"
	"sync"
	"time"
)

// histogram counts latencies in buckets that are 1% apart.
type histogram map[int]int

const bucketRatio = 1.01

func (h histogram) add(d time.Duration) {
	h[int(math.Ceil(math.Log(float64(max(1, d)))/math.Log(bucketRatio)))]++
}

func (h histogram) count() (n int) {
	for _, count := range h {
		n += count
	}
	return n
}

// percentile returns the milliseconds that p percent of the latencies do not exceed, or 0 if there are none.
func (h histogram) percentile(p int) float64 {
	left := (h.count()*p + 99) / 100
	for _, bucket := range slices.Sorted(maps.Keys(h)) {
		left -= h[bucket]
		if left <= 0 {
			return math.Pow(bucketRatio, float64(bucket)) / float64(time.Millisecond)
		}
	}
	return 0
}

// latencies records one node's paced publishes in two histograms. The monitor empties sample, and a script empties phase.
type latencies struct {
	mu            sync.Mutex
	sample, phase histogram
}

func (l *latencies) add(d time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sample.add(d)
	l.phase.add(d)
}

func (l *latencies) takeSample() histogram { return l.take(&l.sample) }
func (l *latencies) takePhase() histogram  { return l.take(&l.phase) }

func (l *latencies) take(h *histogram) (taken histogram) {
	l.mu.Lock()
	defer l.mu.Unlock()
	taken, *h = *h, histogram{}
	return taken
}
