package sim

import (
	"context"
	"slices"
	"strconv"
	"time"

	"replicator/chaos/internal/checker"
	"replicator/chaos/internal/workload"
	"replicator/internal/api/requests"
	"replicator/internal/base/member"
	"replicator/internal/base/problem"
	"replicator/internal/feed"
	"replicator/internal/feed/await"
	"replicator/internal/fold/derived"
	"replicator/internal/journal"
	"replicator/vclock"
)

func (w *world) read(n *node, q feed.Query) (page feed.Page, err error) {
	var expected []problem.Kind
	if w.plan.retention > 0 {
		expected = append(expected, problem.Gone)
	}
	err = w.call(n, func(ctx context.Context, r *requests.Handler) (err error) {
		page, err = r.Feeds.Read(ctx, q)
		if w.outdates(n, q.Cursor, err) {
			return errOutdated
		}
		if err != nil && problem.KindOf(err) != problem.Gone && n.region == r && !injected(err) {
			w.check.Report(checker.Available, "%s was running, but did not serve a read of %s: %v", n.name, q.Stream, err)
		}
		return err
	}, expected...)
	return page, err
}

var errOutdated = problem.New(problem.Unavailable, "the cursor and the region do not share a history")

// outdates reports whether a read has failed because a disk was replaced: that of the
// region itself, or that of one whose second data directory the cursor or the region knows.
func (w *world) outdates(n *node, cursor string, err error) bool {
	if kind := problem.KindOf(err); err == nil || kind != problem.Invalid {
		return err != nil && kind == problem.NotFound && n.wiped
	}
	c, _ := journal.ParseCursor(cursor)
	return n.forked || slices.ContainsFunc(c.Clock, func(d vclock.Dot) bool { return w.doubled[member.Of(d.Origin)] })
}

func (w *world) startReaders() {
	streams := w.load.Streams()
	for _, f := range []checker.Feed{
		{Stream: workload.Stream},
		{Stream: pick(w.chance, streams...)},
		{Stream: pick(w.chance, streams...)},
		{Stream: pick(w.chance, workload.Stream, pick(w.chance, streams...)), Settled: true},
		{Stream: pick(w.chance, w.load.Derived()...), Settled: true},
	} {
		w.spawnUntilHealed(func() { w.reader(f) })
	}
}

// startOf returns the cursor before a feed's first event. Without one, a read would skip what has been trimmed.
func startOf(f checker.Feed) string {
	start := journal.Cursor{Order: journal.Live, Stream: journal.StreamTag(f.Stream)}
	if derived.Is(f.Stream) {
		start.Order = journal.Derived
	} else if f.Settled {
		start.Order = journal.Settled
	}
	return start.String()
}

// reader follows a feed, and takes its cursor to another region when one fails, or on a whim.
func (w *world) reader(f checker.Feed) {
	cursor := startOf(f)
	reader, n, roams := w.check.Reader(f), w.anyNode(), w.oneIn(2)
	for !w.healed {
		q := feed.Query{Stream: f.Stream, Settled: f.Settled, Cursor: cursor, Limit: pick(w.chance, 1, 5, 100, 100)}
		if w.oneIn(8) {
			q.Wait = w.upTo(time.Second)
		}
		read := reader.Begin(n.name)
		page, err := w.read(n, q)
		if problem.KindOf(err) == problem.Gone {
			return
		}
		if err == nil && (!f.Settled || !n.unsure()) {
			read.Got(page.Events)
			cursor = page.Cursor
			if len(page.Events) > 0 {
				w.note("%d events of %+v are read in %s: %s", len(page.Events), f, n.name, cursor)
			}
		}
		if err != nil || roams && w.oneIn(4) {
			n = w.anyNode()
		}
		if len(page.Events) < q.Limit || n.unsure() {
			w.hold(w.upTo(w.plan.length / 20))
		}
	}
}

// monitor samples a region's status and digests.
func (w *world) monitor(n *node) {
	for w.idle(3 * time.Second) {
		_ = w.call(n, func(ctx context.Context, r *requests.Handler) error {
			w.check.Status(r.Status(), w.time())
			digest, err := r.Digest(ctx, await.After{})
			if err != nil || n.unsure() {
				return err
			}
			w.check.Digest(n.name, digest)
			w.note("%s has settled %d events: %.16s", n.name, digest.Events, digest.Digest)
			digests, err := r.Digests(ctx, await.After{})
			w.check.Digests(n.name, digests)
			return err
		})
	}
}

// inspector reads keys and windows, provisional ones too.
func (w *world) inspector() {
	for w.idle(w.plan.length / 10) {
		inspect := w.inspectWindow
		if len(w.judged.Keyed) > 0 && !w.oneIn(3) {
			inspect = w.inspectKey
		}
		_ = w.call(w.anyNode(), inspect, problem.NotFound)
	}
}

func (w *world) inspectKey(ctx context.Context, r *requests.Handler) error {
	stream := pick(w.chance, w.judged.Keyed...).Stream
	key, err := r.Key(ctx, requests.KeyRead{
		Stream: stream, Key: "k" + strconv.Itoa(w.IntN(3)), Settled: w.oneIn(4), After: await.After{Timeout: time.Second},
	})
	if err == nil {
		key.Settled = key.Settled && !w.nodeNamed(r.Self.Region).unsure()
		w.check.Key(r.Self.Region, stream, key)
		w.note("key %s of %s in %s is %s, settled: %t", key.Key, stream, r.Self.Region, key.ETag, key.Settled)
	}
	return err
}

func (w *world) inspectWindow(ctx context.Context, r *requests.Handler) error {
	name := pick(w.chance, w.judged.Windows...).Name
	page, err := r.Windows(ctx, requests.WindowList{Name: name, From: w.time().Add(-10 * time.Second)})
	if err == nil && !w.nodeNamed(r.Self.Region).unsure() {
		w.check.Windows(r.Self.Region, name, page.Results)
		w.note("window %s has %d recent results in %s", name, len(page.Results), r.Self.Region)
	}
	return err
}
