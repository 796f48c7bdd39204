package sim

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"replicator/chaos/internal/checker"
	"replicator/internal/base/problem"
	"replicator/internal/feed"
	"replicator/vclock"
)

// archived is all of one settled feed of one region. The checker judges whole feeds, so where
// retention is short they are recorded as they grow. The fold never waits for that.
type archived struct {
	events [][]byte
	// shownAt has the region's time at which each event could first be read there.
	shownAt []vclock.Stamp
	cursor  string
}

// settledFeeds lists what workload.Collect reads in settled order.
func (w *world) settledFeeds() []checker.Feed {
	feeds := []checker.Feed{{Stream: "sys.compensations", Settled: true, Home: true}}
	for _, stream := range append(w.load.Streams(), w.load.Derived()...) {
		feeds = append(feeds, checker.Feed{Stream: stream, Settled: true})
	}
	return feeds
}

// time is the latest stamp that a running region holds. Retention goes by stamps, whatever the clocks say.
func (n *node) time() vclock.Stamp { return n.region.Journal.Heads().Stamp() }

func (n *node) noteFolded() {
	if n.w.plan.retention > 0 && n.foldedAt == 0 {
		n.foldedAt = max(1, n.time())
	}
}

// record archives what the fold has just made readable. No time has passed, so none of it may be gone.
func (n *node) record() {
	if n.foldedAt == 0 {
		return
	}
	defer n.suspendFaults()()
	for _, f := range n.w.settledFeeds() {
		if n.archive[f] == nil {
			n.archive[f] = &archived{cursor: startOf(f)}
		}
		err := n.archive[f].catchUp(n, f)
		if err == nil {
			continue
		}
		// After the failure of a store the region is about to stop, and its next start records the rest.
		if injected(err) {
			return
		}
		if problem.KindOf(err) == problem.Gone {
			n.w.check.Report(checker.Durable, "%s trimmed events of %s as soon as they had settled", n.name, f.Stream)
		}
		n.w.fail(fmt.Errorf("read %s in %s as soon as it has settled: %w", f.Stream, n.name, err))
	}
	n.foldedAt = 0
}

func (a *archived) catchUp(n *node, f checker.Feed) error {
	for {
		page, err := n.region.Feeds.Read(context.Background(), feed.Query{Stream: f.Stream, Settled: true, Home: f.Home, Cursor: a.cursor})
		if err != nil {
			return err
		}
		a.events, a.cursor = append(a.events, page.Events...), page.Cursor
		if len(page.Events) == 0 {
			return nil
		}
		for range page.Events {
			a.shownAt = append(a.shownAt, cmp.Or(n.foldedAt, n.time()))
		}
	}
}

func cloneArchive(archive map[checker.Feed]*archived) map[checker.Feed]*archived {
	clone := maps.Clone(archive)
	for f, a := range clone {
		clone[f] = &archived{slices.Clip(a.events), slices.Clip(a.shownAt), a.cursor}
	}
	return clone
}

// archiveSoFar returns what a node that starts from this one's snapshot can no longer read.
func (n *node) archiveSoFar() (map[checker.Feed]*archived, error) {
	for _, f := range n.w.settledFeeds() {
		if a := n.archive[f]; a != nil {
			if err := a.catchUp(n, f); err != nil {
				return nil, err
			}
		}
	}
	archive := cloneArchive(n.archive)
	for f, a := range archive {
		if f.Home {
			a.events, a.shownAt = nil, nil
		}
	}
	return archive, nil
}
