package bridge

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/base/problem"
	"replicator/internal/base/units"
	"replicator/internal/base/wire"
	"replicator/internal/brokers"
	"replicator/internal/brokers/mapping"
	"replicator/internal/config"
	"replicator/internal/event"
	"replicator/internal/journal/consumers"
)

const (
	// sendAtOnce bounds the events of one Send. A page has its own bound in bytes.
	sendAtOnce  = 10000
	commitEvery = time.Second
	// A cursor also moves past ticks and what the scope leaves out, which is less urgent.
	commitIdleEvery = 30 * time.Second
	// pingEvery is how often a sink with nothing to send asks whether its broker is there.
	pingEvery = 2 * time.Second
)

type sink struct {
	connector
	config.Sink
	consumer consumers.ID
	sent     atomic.Uint64
	// reached is a copy of cursor for other goroutines. It is nil until the first page is done.
	reached atomic.Pointer[string]

	// cursor follows all that the broker has stored, and limit is the size of the next page.
	cursor string
	limit  int
	// uncommitted is set if events have been sent since committedAt.
	uncommitted bool
	committedAt time.Duration
	pingedAt    time.Duration
}

func newSink(opts *Options, kind string, cfg config.Sink) *sink {
	s := &sink{Sink: cfg, consumer: consumerOf(opts.Self.Region, kind, cfg), limit: sendAtOnce, committedAt: opts.Clock.Elapsed() - commitEvery}
	s.init(opts, kind, fmt.Sprintf("%s sink %s to %s", kind, cfg.Stream, cfg.Topic), fmt.Sprintf("the sink of %s to topic %s", cfg.Stream, cfg.Topic))
	return s
}

func (s *sink) session(ctx context.Context, b brokers.Broker) error {
	s.commitIfDue()
	var out brokers.Sink
	err := s.call(ctx, func(ctx context.Context) (err error) {
		out, err = b.Produce(ctx, brokers.Producer{Topic: s.Topic, Name: s.producer()})
		return err
	})
	if err != nil {
		return err
	}
	defer out.Close()
	committed, _, err := s.opts.Consumers.Get(s.consumer)
	if err != nil {
		return s.blocked(err)
	}
	s.cursor = s.furthest(s.cursor, committed, out.Cursor())
	s.uncommitted = s.cursor != committed
	// The first read does not wait, so that a sink with nothing to send is up at once.
	for wait := time.Duration(0); err == nil; wait = commitEvery / 2 {
		err = s.copyPage(ctx, out, wait)
		s.commitIfDue()
	}
	return err
}

func (s *sink) copyPage(ctx context.Context, out brokers.Sink, wait time.Duration) error {
	events, next, err := s.opts.Read(ctx, s.Sink, s.cursor, s.limit, wait)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case problem.KindOf(err) == problem.Gone:
		s.raiseNotice(alarm.SinkGap, "events that it had not sent were trimmed while this node's file did not name it; it goes on from the oldest that is retained")
		s.cursor = ""
		return nil
	case err != nil:
		return s.blocked(err)
	}
	if len(events) > 0 {
		if err := s.send(ctx, out, events, next); err != nil {
			return err
		}
	} else if now := s.opts.Clock.Elapsed(); now-s.pingedAt >= pingEvery {
		s.pingedAt = now
		if err := s.call(ctx, out.Ping); err != nil {
			return err
		}
	}
	state := wire.BridgeUp
	if len(events) == s.limit {
		state = wire.BridgeCatchingUp
	}
	s.cursor = next
	s.limit = min(2*s.limit, sendAtOnce)
	s.reached.Store(&next)
	s.opts.Alarms.Set(alarm.SinkBlocked, s.id, "")
	s.succeeded(state)
	return nil
}

func (s *sink) send(ctx context.Context, out brokers.Sink, events [][]byte, next string) error {
	messages := make([]brokers.Message, len(events))
	for i, raw := range events {
		messages[i] = mapping.ToMessage(raw)
	}
	err := s.call(ctx, func(ctx context.Context) error { return out.Send(ctx, messages, next) })
	switch {
	case err == nil:
		s.uncommitted = true
		s.sent.Add(uint64(len(events)))
	case !errors.Is(err, brokers.ErrTooLarge):
	case len(events) > 1:
		// The broker does not say which message is too large. Halving the page finds it, and delivers those before it.
		s.limit = len(events) / 2
		s.pause = 0
		return errReopen
	default:
		s.limit = 1
		s.pause = maxPause
		return s.blocked(fmt.Errorf("event %q has %s, and nothing after it is sent until the topic takes messages of that size: %w",
			event.View(events[0]).ID(), units.FormatSize(int64(len(events[0]))), err))
	}
	return err
}

func (s *sink) blocked(err error) error {
	s.opts.Alarms.Set(alarm.BrokerDown, s.id, "")
	s.raise(wire.BridgeBlocked, alarm.SinkBlocked, err)
	return errReopen
}

// commitIfDue may use the last of the disk, since only a commit lets trimming free any.
// One that fails is made again later.
func (s *sink) commitIfDue() {
	now := s.opts.Clock.Elapsed()
	if since := now - s.committedAt; s.cursor == "" || since < commitEvery || !s.uncommitted && since < commitIdleEvery {
		return
	}
	if committed, _, err := s.opts.Consumers.Get(s.consumer); err == nil && committed == s.cursor {
		return
	}
	if s.opts.Writable() != nil {
		return
	}
	if err := s.opts.Writer.Note(consumers.Topic, consumers.Record(s.consumer, s.cursor)); err == nil {
		s.uncommitted = false
		s.committedAt = now
	}
}
