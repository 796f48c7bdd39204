package ingest

import (
	"slices"
	"sync"

	"replicator/internal/base/notify"
	"replicator/internal/base/problem"
	"replicator/internal/journal/batch"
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
	local, localBytes := takePrefix(&q.local, commitLocalBytes, func(r *request) int { return r.size })
	remoteLimit := max(commitRemoteBytes, remoteShare*localBytes)
	remote, remoteBytes := takePrefix(&q.remote, remoteLimit, func(b *batch.Batch) int { return len(b.Raw) })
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

// takePrefix removes and returns the first item, and those after it that fit the limit.
func takePrefix[T any](items *[]T, limit int, size func(T) int) (prefix []T, total int) {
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
