package sim

import (
	"bytes"
	"time"

	"replicator/chaos/internal/checker"
	"replicator/chaos/internal/workload"
	"replicator/internal/base/problem"
	"replicator/internal/feed"
	"replicator/internal/fold/derived"
	"replicator/vclock"
)

// settlingSlack is how long settling may take before retention counts from its end, and not from the stamp.
const settlingSlack = 2 * time.Second

func (w *world) startSlowConsumers(n *node) {
	for _, stream := range []string{workload.Stream, "window." + workload.Sum, pick(w.chance, w.load.Derived()...)} {
		c := &slowConsumer{n: n, feed: checker.Feed{Stream: stream, Settled: true}, pause: w.span(100*time.Millisecond, time.Second)}
		w.spawn(c.run)
	}
}

// slowConsumer takes one settled event at a time in one region, also after the mesh has healed.
// It may fall behind retention, but must find each event for that long after it could first be read.
type slowConsumer struct {
	n     *node
	feed  checker.Feed
	pause time.Duration

	// Its cursor stands before the event next of the archive, which changes with the region's disk.
	archive *archived
	next    int
	cursor  string
}

func (c *slowConsumer) run() {
	w := c.n.w
	for ; ; w.sleep(c.pause) {
		if a := c.n.archive[c.feed]; a != c.archive {
			c.archive = a
			c.skipToEnd()
		}
		if c.archive == nil || c.next == len(c.archive.events) {
			c.skipToEnd()
			continue
		}
		page, err := w.read(c.n, feed.Query{Stream: c.feed.Stream, Settled: true, Cursor: c.cursor, Limit: 1})
		switch {
		case c.n.region == nil || c.n.archive[c.feed] != c.archive:
		case problem.KindOf(err) == problem.Gone:
			c.judgeGone()
			c.skipToEnd()
		case err == nil && len(page.Events) > 0:
			c.take(page)
		}
	}
}

func (c *slowConsumer) skipToEnd() {
	if c.archive != nil {
		c.next, c.cursor = len(c.archive.events), c.archive.cursor
	}
}

func (c *slowConsumer) take(page feed.Page) {
	w := c.n.w
	w.counts.SlowReads++
	if !bytes.Equal(page.Events[0], c.archive.events[c.next]) {
		w.check.Report(checker.Final, "a slow consumer in %s got another event at place %d of %s than was there before", c.n.name, c.next, c.feed.Stream)
	}
	c.next, c.cursor = c.next+1, page.Cursor
}

func (c *slowConsumer) judgeGone() {
	w := c.n.w
	// A cursor in the journal is gone with its own segment, which may be older than the next event.
	oldest := c.next
	if !derived.Is(c.feed.Stream) {
		oldest--
	}
	var shownAt vclock.Stamp
	if oldest >= 0 {
		shownAt = c.archive.shownAt[oldest]
	}
	kept := time.Duration(c.n.time() - shownAt)
	w.note("a slow consumer in %s misses event %d of %s, %s after it could first be read", c.n.name, c.next, c.feed.Stream, kept)
	if kept < w.plan.retention-settlingSlack {
		w.check.Report(checker.Durable, "%s had trimmed event %d of %s %s after it could first be read there, under a retention of %s",
			c.n.name, oldest, c.feed.Stream, kept, w.plan.retention)
	}
}
