package webhook

import (
	"context"
	"fmt"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/event"
	"replicator/internal/feed/groups"
)

const (
	minBackoff = time.Second
	maxBackoff = 5 * time.Minute
	// noticeFor is how long the alarm about a bad answer stays.
	noticeFor = time.Hour
)

// deliver posts an event, and gives its receipt back to the group. The lease ends in no other way, unless the region stops.
func (w *worker) deliver(ctx context.Context, d wire.Delivery) {
	ev := event.View(d.Event)
	if w.skips(&ev) {
		w.giveBack(ctx, d, w.opts.Groups.Ack)
		return
	}
	r := w.post(ctx, &ev, w.opts.Clock.Wall())
	if ctx.Err() != nil {
		return
	}
	counts := w.breaker.record(ev.Identity(), r, w.opts.Clock.Elapsed())
	w.reportOutage()
	if r.verdict == taken && w.Answer {
		if err := w.answer(ctx, &ev, r); err != nil {
			r = response{verdict: failed, cause: fmt.Sprintf("%s, and the stream takes no answer: %v", r.cause, err)}
		}
	}
	if r.verdict == taken {
		w.delivered.Add(1)
	} else {
		w.failed.Add(1)
	}
	// An acknowledgement must not outlast an answer that the stop has cut off.
	if ctx.Err() == nil {
		w.giveBack(ctx, d, w.callFor(r, counts, d.Attempt))
	}
}

// A groupCall ends leases.
type groupCall func(id groups.ID, receipts []string) (expired []string, _ error)

func (w *worker) callFor(r response, counts bool, attempt int) groupCall {
	m := w.opts.Groups
	switch {
	case r.verdict == taken:
		return m.Ack
	case counts:
		delay := max(backoff(attempt), r.retryAfter)
		return func(id groups.ID, receipts []string) ([]string, error) { return m.Nack(id, receipts, delay, r.cause) }
	case r.verdict == unavailable && r.status == 0:
		// The endpoint has not seen the event, so that keeps its turn.
		return func(id groups.ID, receipts []string) ([]string, error) { return m.Release(id, receipts, 0) }
	}
	// The next probe is another event, which shows whether this one is the cause.
	return m.Postpone
}

// backoff is the wait after an event's failed delivery, counted from 1.
func backoff(attempt int) time.Duration { return min(minBackoff<<min(attempt-1, 16), maxBackoff) }

func (w *worker) giveBack(ctx context.Context, d wire.Delivery, call groupCall) {
	w.insist(ctx, "record a post's outcome", func() error {
		_, err := call(w.id, []string{d.Receipt})
		if problem.KindOf(err) == problem.NotFound {
			return nil // the lease was deleted with its group
		}
		return err
	})
}

// answer publishes the outcome of a post, and waits until the region has room for it. It fails if the stream's rules refuse it.
func (w *worker) answer(ctx context.Context, command *event.Event, r response) error {
	answer, omitted, err := answerTo(command, r, func(e event.Event) error { return w.opts.Check(w.Stream, e) })
	if err != nil {
		w.reportBadAnswer(command, fmt.Sprintf("has no answer, since the stream takes none, with the body or without: %v", err))
		return err
	}
	if omitted != "" {
		w.reportBadAnswer(command, "was answered without the body, with dataomitted: "+omitted)
	}
	w.insist(ctx, "store an answer", func() error {
		if err := w.opts.Writable(); err != nil {
			return err
		}
		_, err := w.opts.Writer.Publish(ctx, w.Stream, []event.Event{answer}, nil)
		return err
	})
	return nil
}

func (w *worker) reportBadAnswer(command *event.Event, what string) {
	w.opts.Alarms.RaiseFor(noticeFor, alarm.WebhookBadAnswer, w.Name, fmt.Sprintf("webhook %s: event %.80q of %s %s", w.Name, command.ID(), w.Stream, what))
}
