// Package ingest is the one writer of a region's journal. It turns publishes
// into batches, drops duplicates, notes twins, makes ticks, and commits all
// that arrived during one fsync with the next. Nobody is answered before their
// events, or the originals of their duplicates, are durable.
//
// A publish is queued in publish.go. The rest of its way, from the queue to
// Journal.Append and the answer, reads from top to bottom in commit.go.
package ingest

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"replicator/internal/base/alarm"
	"replicator/internal/base/clock"
	"replicator/internal/base/member"
	"replicator/internal/base/problem"
	"replicator/internal/base/tally"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/internal/journal/identities"
	"replicator/internal/journal/skew"
	"replicator/vclock"
)

// TickEvery is how often a region with nothing to say makes a tick.
const TickEvery = time.Second

// stalledAfter is how long a commit may take before the disk counts as hung.
const stalledAfter = 30 * time.Second

// Options is what a Writer works with.
type Options struct {
	Self    vclock.Origin
	Journal *journal.Journal
	Index   *identities.Index
	Clock   clock.Clock
	Time    *skew.Guard
	Alarms  *alarm.Board
	// Settled returns what the fold has passed.
	Settled func() batch.Heads
	// Expiry returns until when an event with the given stamp makes others duplicates.
	Expiry func(vclock.Stamp) vclock.Stamp
	// Dropped returns which of the given events the fold has dropped as twins.
	Dropped func([]vclock.Place) (batch.Set, error)
	// Space returns the bytes that the region may still use, and may use in all.
	Space func() (free, total int64, err error)
	// VolumeFree returns the bytes that are free on the file system, whatever max_disk says.
	VolumeFree func() (int64, error)
	// Growths says what the rules in force will write. It returns the same pointer until they change.
	Growths func() *Growths
	// Paused reports whether the fold waits for room. The region then offers none.
	Paused func() bool
	// Away returns the members that the others settle without. It may be nil.
	Away func() member.Set
	// Members returns those that settling waits for.
	Members func() member.Set
	// Stored is told of each commit once it is durable.
	Stored func([]*batch.Batch) error
	// Opening, if set, may give a control record to be the first batch that the region ever writes.
	Opening func() (topic string, record []byte)
	// Replicate, if set, calls store once the region's other nodes have agreed on a commit.
	Replicate func(batches []*batch.Batch, store func() error) error
	// Yield, if set, is called by a request in place of blocking.
	Yield func()
	// Linger is how long ticks may wait for the next event of a busy region. The default is 10 ms.
	Linger time.Duration
}

// Writer commits what its queues hold. Publish, Record and Take may be called
// from any goroutine; Step and Run from one.
type Writer struct {
	opts  Options
	queue queue
	// stallsAt is when the commit under way will have taken too long, or zero.
	stallsAt  atomic.Int64
	allowance atomic.Pointer[Allowance]
	tally     *tally.Tally
	// expedited counts the requests that wait for confirmations.
	expedited atomic.Int32

	// unconfirmed is set while no batch of this region covers the last remote one that is not a tick.
	unconfirmed bool
	// ownWork times the commits in which this region has more than a tick, and anyWork those in which any region has.
	ownWork, anyWork forecast

	share share
	debts debts
	// ownCost is the total cost of this region's stored batches.
	ownCost uint64
	// refused is the room that the last refused request lacked, until there is as much.
	refused   uint64
	refusedAt time.Duration
	// offered is the worth of the share in this region's last batch, and fullSince is when
	// the region last had room, work, or more to offer.
	offered   uint64
	fullSince time.Duration
	// promised is the most credit that each away member may have heard of.
	promised map[member.Member]uint64
	// sparse is what Sparse returns.
	sparse atomic.Int64

	lastOwn  time.Duration // when this region last made a batch
	stamped  bool          // whether it has made one since it started
	packer   batch.Packer
	seen     map[uuid.UUID]struct{}
	ids      []uuid.UUID
	repeated []bool
}

// NewWriter brings the index level with the journal, and returns a writer for both.
func NewWriter(opts Options) (*Writer, error) {
	opts.Linger = cmp.Or(opts.Linger, defaultLinger)
	w := &Writer{opts: opts, seen: map[uuid.UUID]struct{}{}, lastOwn: opts.Clock.Elapsed() - TickEvery}
	w.fullSince = opts.Clock.Elapsed()
	w.queue.wake = make(chan struct{}, 1)
	w.opts.Stored = func(batches []*batch.Batch) error {
		w.owe(batches...)
		return opts.Stored(batches)
	}
	return w, w.replay()
}

// replay enters in the index what the journal holds beyond it.
func (w *Writer) replay() error {
	r := w.opts.Journal.NewReader(w.opts.Index.Position(), journal.Query{})
	for {
		b, err := r.Next()
		if err != nil {
			return err
		}
		if err := w.opts.Index.Commit(r.Passed()); err != nil || b == nil {
			return err
		}
		if err := w.index(b); err != nil {
			return err
		}
	}
}

// Run commits until ctx ends or the disk fails. It stamps nothing before start
// is closed, so that the peers get a chance to contradict a wrong clock.
func (w *Writer) Run(ctx context.Context, start <-chan struct{}) (err error) {
	defer func() { w.Stop(err) }()
	select {
	case <-start:
	case <-ctx.Done():
	}
	var timer <-chan time.Time
	var firesAt time.Duration
	for ctx.Err() == nil {
		if _, err := w.Step(); err != nil {
			return err
		}
		if at := w.stepAt(); timer == nil || at < firesAt {
			timer, firesAt = w.opts.Clock.After(at-w.opts.Clock.Elapsed()), at
		}
		select {
		case <-w.queue.wake:
		case <-timer:
			timer = nil
		case <-ctx.Done():
		}
	}
	return nil
}

// Stop fails the requests that wait, and all later ones. No Step may be under way.
func (w *Writer) Stop(cause error) { w.queue.close(stopped(cause)) }

func stopped(cause error) error {
	if cause == nil {
		return problem.New(problem.Unavailable, "the region is stopping; send the request again, here or to another region")
	}
	return problem.New(problem.Unavailable, "the region has stopped, and the request may or may not be stored; send it again: %w", cause)
}

// CheckStall returns a refusal, and raises an alarm, while a commit hangs.
func (w *Writer) CheckStall() error {
	if at := w.stallsAt.Load(); at == 0 || w.opts.Clock.Elapsed() < time.Duration(at) {
		w.opts.Alarms.Set(alarm.DiskStalled, "", "")
		return nil
	}
	detail := "a commit has been waiting for the disk of " + w.opts.Self.Region + " for more than " + stalledAfter.String()
	w.opts.Alarms.Set(alarm.DiskStalled, "", detail)
	return problem.New(problem.Unavailable, "%s; use another region", detail)
}
