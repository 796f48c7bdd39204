package links

import (
	"testing"
	"time"
)

func TestABacklogFillsTheSlowestLinkAndKeepsItsQueueShort(t *testing.T) {
	const size, each, length = 64 << 10, 10 * time.Millisecond, 5 * time.Minute
	for _, roundTrip := range []time.Duration{time.Millisecond, 200 * time.Millisecond, 1500 * time.Millisecond} {
		var bl backlog
		// settlesAt has a time for each batch. The slowest member takes them one by one.
		// The peers have confirmed the first already.
		settlesAt := []time.Duration{0}
		bl.add(parcel{last: 1, bytes: size})
		var settled uint64
		var free, longest time.Duration
		for now := time.Duration(0); now < length; now += backlogPoll {
			for int(settled) < len(settlesAt) && settlesAt[settled] <= now {
				settled++
			}
			bl.advance(settled, now)
			for !bl.isFull() {
				free = max(free, now) + each
				settlesAt = append(settlesAt, free+roundTrip)
				longest = max(longest, free-now)
				bl.add(parcel{last: uint64(len(settlesAt)), bytes: size, takenAt: now})
			}
		}
		if possible := uint64(length / each); settled < possible/2 || longest > time.Second {
			t.Errorf("with a round trip of %s, %d of %d batches settled, and one queued for %s", roundTrip, settled, possible, longest)
		}
	}
}

func TestALaggingFoldHoldsABacklogOnlyWhileItMakesProgress(t *testing.T) {
	var bl backlog
	for last := range uint64(10) {
		bl.add(parcel{last: last + 1, bytes: leastWindow})
	}
	if bl.foldLags(0) {
		t.Error("it holds back what the first batch needs in order to settle")
	}
	bl.advance(2, time.Second)
	if !bl.foldLags(time.Second) || bl.foldLags(time.Second+foldBusyFor) {
		t.Error("it should hold while batches settle, and no longer")
	}
}
