package ingest

import (
	"context"
	"slices"
	"sync"

	"github.com/google/uuid"

	"replicator/internal/base/notify"
	"replicator/internal/base/problem"
	"replicator/internal/event"
	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// The limits of the two queues, and of one commit. A request or a batch that is
// larger than a commit gets one to itself. Remote bytes are compressed, and so
// stand for about twice their number.
const (
	maxQueuedRequests = 16384
	maxQueuedBytes    = 128 << 20
	maxQueuedBatches  = 1024
	maxQueuedRemote   = 2 << 20

	commitLocalBytes  = 2 << 20
	commitRemoteBytes = 256 << 10
	// remoteShare lets a busy region keep up with several peers that are as busy.
	remoteShare = 4
)

// Result says what became of a publish.
type Result struct {
	Accepted, Duplicates int
	// Stored names the last of the new events, and the originals of the duplicates.
	Stored vclock.Clock
	// Held is all that the region held then. It covers Stored.
	Held vclock.Clock
}

// Condition makes a publish depend on the state of one key. It is not checked
// for a publish that holds only duplicates, so a retry is safe.
type Condition struct {
	Key string
	// Check returns a refusal. While it runs, the journal holds exactly what the
	// clock of the write will cover, apart from writes to other keys.
	Check func() error
}

// request is a publish, a control record, or the drafts of stranded events.
type request struct {
	stream string
	events []event.Event
	ids    []uuid.UUID
	record []byte
	drafts []batch.Draft
	size   int
	cond   *Condition
	// vital is set for a record that may use the last of the disk.
	vital bool
	// metered is set for a record that must fit the disk share, like a publish.
	metered bool
	// postponed is set by a commit that leaves the request to the next.
	postponed bool

	done   chan struct{}
	result Result
	err    error
}

// Pending waits for a request that has been queued.
type Pending func(context.Context) (Result, error)

// Publish stores those of events that are not duplicates, all or none. It keeps
// no reference to them. The condition may be nil.
func (w *Writer) Publish(ctx context.Context, stream string, events []event.Event, cond *Condition) (Result, error) {
	return w.submit(newPublish(stream, events, cond))(ctx)
}

// Begin is Publish for a caller with several, which can then share a commit.
func (w *Writer) Begin(stream string, events []event.Event) Pending {
	return w.submit(newPublish(stream, events, nil))
}

func newPublish(stream string, events []event.Event, cond *Condition) *request {
	r := &request{stream: stream, events: events, cond: cond, ids: make([]uuid.UUID, len(events))}
	for i := range events {
		r.ids[i] = events[i].Identity()
		r.size += len(events[i].Raw)
	}
	return r
}

// Record stores a control record.
func (w *Writer) Record(ctx context.Context, topic string, record []byte) (Result, error) {
	return w.submit(&request{stream: topic, record: record, size: len(record)})(ctx)
}

// RecordWithinShare is Record for what users can cause in any amount.
func (w *Writer) RecordWithinShare(ctx context.Context, topic string, record []byte) (Result, error) {
	return w.submit(&request{stream: topic, record: record, size: len(record), metered: true})(ctx)
}

// Note queues a control record that settling or trimming depends on, and does not wait for it.
// Unless Note fails or the writer stops, the record is stored.
func (w *Writer) Note(topic string, record []byte) error {
	return w.queue.add(&request{stream: topic, record: record, size: len(record), vital: true, done: make(chan struct{})})
}

func (w *Writer) submit(r *request) Pending {
	r.done = make(chan struct{})
	err := w.CheckStall()
	if err == nil {
		err = w.queue.add(r)
	}
	return func(ctx context.Context) (Result, error) {
		if err != nil {
			return Result{}, err
		}
		return w.await(ctx, r)
	}
}

func (w *Writer) await(ctx context.Context, r *request) (Result, error) {
	for w.opts.Yield != nil && ctx.Err() == nil && !r.isDone() {
		w.opts.Yield()
	}
	select {
	case <-r.done:
	case <-ctx.Done():
		if w.queue.withdraw(r) {
			return Result{}, ctx.Err()
		}
		<-r.done // the commit is under way, and reads the caller's bytes
	}
	return r.result, r.err
}

func (r *request) isDone() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

// Take queues a batch of another origin. Batches are stored in the order of the
// calls, which must be causal. The caller keeps to the queue's limit with Full.
func (w *Writer) Take(b *batch.Batch) {
	q := &w.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	q.remote, q.remoteBytes = append(q.remote, b), q.remoteBytes+len(b.Raw)
	q.signal()
}

// Full returns nil if Take has room, and otherwise a channel that is closed
// when it may have.
func (w *Writer) Full() <-chan struct{} {
	q := &w.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.hasRoom() {
		return nil
	}
	return q.drained.Next()
}

type queue struct {
	wake    chan struct{}
	drained notify.Signal

	mu                      sync.Mutex
	local                   []*request
	remote                  []*batch.Batch
	localBytes, remoteBytes int
	closed                  error
}

// hasRoom needs the lock.
func (q *queue) hasRoom() bool {
	return q.remoteBytes < maxQueuedRemote && len(q.remote) < maxQueuedBatches
}

func (q *queue) hasRemote() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.remote) > 0
}

func (q *queue) signal() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

func (q *queue) add(r *request) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed != nil {
		return q.closed
	}
	if len(q.local) >= maxQueuedRequests || q.localBytes+r.size > maxQueuedBytes {
		return problem.New(problem.Busy, "%d requests are waiting for the disk; nothing was stored, so send it again shortly", len(q.local))
	}
	q.local, q.localBytes = append(q.local, r), q.localBytes+r.size
	q.signal()
	return nil
}

func (q *queue) withdraw(r *request) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	i := slices.Index(q.local, r)
	if i >= 0 {
		q.local, q.localBytes = slices.Delete(q.local, i, i+1), q.localBytes-r.size
	}
	return i >= 0
}

// take returns the work of one commit. Catching up gets little of it, so that a small
// publish never waits long, and more beside large ones. With leaveTicks, remote
// ticks alone are no work, unless they hold up the links.
func (q *queue) take(leaveTicks bool) (local []*request, remote []*batch.Batch) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if leaveTicks && len(q.local) == 0 && q.hasRoom() && !slices.ContainsFunc(q.remote, isWork) {
		return nil, nil
	}
	local, localBytes := cutPrefix(&q.local, commitLocalBytes, func(r *request) int { return r.size })
	remoteLimit := max(commitRemoteBytes, remoteShare*localBytes)
	remote, remoteBytes := cutPrefix(&q.remote, remoteLimit, func(b *batch.Batch) int { return len(b.Raw) })
	q.localBytes -= localBytes
	q.remoteBytes -= remoteBytes
	if len(q.local)+len(q.remote) > 0 {
		q.signal()
	}
	if len(remote) > 0 {
		q.drained.Fire()
	}
	return local, remote
}

// putBack returns postponed requests to the front of the queue.
func (q *queue) putBack(requests []*request) {
	if len(requests) == 0 {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, r := range requests {
		r.postponed, r.result = false, Result{}
		q.localBytes += r.size
	}
	q.local = append(requests, q.local...)
	q.signal()
}

// cutPrefix removes and returns the first item, and those after it that fit the limit.
func cutPrefix[T any](items *[]T, limit int, size func(T) int) (prefix []T, total int) {
	n := 0
	for ; n < len(*items) && (n == 0 || total+size((*items)[n]) <= limit); n++ {
		total += size((*items)[n])
	}
	prefix = slices.Clone((*items)[:n])
	*items = slices.Delete(*items, 0, n)
	return prefix, total
}

func (q *queue) close(err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = err
	for _, r := range q.local {
		r.err = err
		close(r.done)
	}
	q.local = nil
}
