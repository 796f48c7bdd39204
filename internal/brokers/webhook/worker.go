package webhook

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/base/clock"
	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/feed/await"
	"replicator/internal/feed/groups"
)

const (
	// idleWait is the longest wait for an event, and so for the end of an alarm.
	idleWait = time.Second
	// refusedPause is the wait before the region is asked again for what it has refused.
	refusedPause = time.Second
)

// worker runs one webhook.
type worker struct {
	*Endpoint
	opts    *Options
	id      groups.ID
	breaker breaker

	started           atomic.Bool
	delivered, failed atomic.Uint64

	// mu keeps the changes to an alarm in order.
	mu sync.Mutex
	// refused counts the calls that wait for the region.
	refused int
}

// run posts events, each in a goroutine, until ctx ends.
func (w *worker) run(ctx context.Context) {
	defer w.closeIdleConnections()
	var posts sync.WaitGroup
	defer posts.Wait()
	slots := make(chan struct{}, w.Concurrency)
	for ctx.Err() == nil {
		slots <- struct{}{}
		var held []wire.Delivery
		w.insist(ctx, "use its group", func() (err error) {
			held, err = w.next(ctx, len(slots) == 1)
			return err
		})
		if len(held) == 0 {
			<-slots
			continue
		}
		posts.Go(func() {
			w.deliver(ctx, held[0])
			<-slots
		})
	}
}

// next takes one step toward a post, and may return its event. It makes the group first, and again if that is deleted.
func (w *worker) next(ctx context.Context, noneUnderWay bool) ([]wire.Delivery, error) {
	if !w.started.Load() {
		_, err := w.opts.Groups.Put(ctx, w.id, w.groupSettings(), await.After{})
		w.started.Store(err == nil)
		return nil, err
	}
	held, err := w.hold(ctx, noneUnderWay)
	if problem.KindOf(err) == problem.NotFound {
		w.started.Store(false)
		return nil, nil
	}
	return held, err
}

// hold leases an event only once it may be posted, so the others wait in the group.
func (w *worker) hold(ctx context.Context, noneUnderWay bool) ([]wire.Delivery, error) {
	if _, wait := w.breaker.state(w.opts.Clock.Elapsed()); wait > 0 {
		return nil, clock.Sleep(ctx, w.opts.Clock, min(wait, minProbePause))
	}
	isReady, err := w.opts.Groups.Await(ctx, w.id, idleWait)
	if err != nil {
		return nil, err
	}
	if !isReady && noneUnderWay {
		w.breaker.idle(w.opts.Clock.Elapsed())
		w.reportOutage()
	}
	if !isReady || !w.breaker.admit(w.opts.Clock.Elapsed()) {
		return nil, nil
	}
	return w.opts.Groups.Hold(ctx, w.id)
}

// insist repeats a call to the region, under an alarm, until it succeeds or ctx ends.
func (w *worker) insist(ctx context.Context, what string, call func() error) {
	err := call()
	if err == nil {
		return
	}
	w.countRefused(1)
	defer w.countRefused(-1)
	for err != nil && ctx.Err() == nil {
		w.opts.Alarms.Set(alarm.WebhookBlocked, w.Name, fmt.Sprintf("webhook %s cannot %s: %v", w.Name, what, err))
		if clock.Sleep(ctx, w.opts.Clock, refusedPause) == nil {
			err = call()
		}
	}
}

func (w *worker) countRefused(change int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.refused += change
	if w.refused == 0 {
		w.opts.Alarms.Set(alarm.WebhookBlocked, w.Name, "")
	}
}

// reportOutage has the alarm follow the breaker.
func (w *worker) reportOutage() {
	w.mu.Lock()
	defer w.mu.Unlock()
	detail, _ := w.breaker.state(w.opts.Clock.Elapsed())
	if detail != "" {
		detail = fmt.Sprintf("webhook %s cannot post the events of %s to %s: %s", w.Name, w.Stream, w.Origin(), detail)
	}
	w.opts.Alarms.Set(alarm.WebhookDown, w.Name, detail)
}

func (w *worker) state() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	outage, _ := w.breaker.state(w.opts.Clock.Elapsed())
	switch {
	case w.refused > 0:
		return wire.BridgeBlocked
	case !w.started.Load():
		return wire.BridgeStarting
	case outage != "":
		return wire.BridgeDown
	}
	return wire.BridgeUp
}
