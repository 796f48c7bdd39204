package sim

import (
	"fmt"
	"slices"
	"time"

	"replicator/chaos/internal/checker"
)

// fitLopsided makes room for megabytes, where a run otherwise has kilobytes.
func (p *plan) fitLopsided(c chance) {
	p.members, p.membership, p.upgrade = p.members[:min(3, len(p.members))], false, false
	p.length = max(p.length, 10*time.Second)
	p.chunk, p.windowDivisor = max(p.chunk, 4<<10), min(p.windowDivisor, 16)
	p.tuning.Store.BlockSize, p.tuning.Store.SegmentSize = 1<<10, int(c.scale(64<<10, 256<<10))
	p.tuning.Index.SpillAt = int(c.scale(256, 4096))
}

// publishLopsided sends the requests of each wave at once, and gives the rules time to act between two.
func (w *world) publishLopsided() {
	const betweenWaves = 3 * time.Second
	w.hold(w.upTo(w.plan.length / 2))
	shape, waves := w.load.Lopsided(w.time())
	w.note("the lopsided input is %s", shape)
	for _, wave := range waves {
		var senders []*task
		for _, p := range wave {
			senders = append(senders, w.spawn(func() { w.publishUntilStored(p) }))
		}
		for slices.ContainsFunc(senders, func(t *task) bool { return !t.done }) {
			w.yield()
		}
		w.sleep(betweenWaves)
	}
}

func (w *world) publishUntilStored(p checker.Publish) {
	for w.publish(p) != nil {
		w.sleep(time.Second)
	}
}

// brief keeps the numbers of a large request from filling the story.
func brief(numbers []uint32) string {
	const most = 16
	if len(numbers) <= most {
		return fmt.Sprint(numbers)
	}
	return fmt.Sprintf("%v and %d more", numbers[:most], len(numbers)-most)
}
