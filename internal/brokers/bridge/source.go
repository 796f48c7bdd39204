package bridge

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"replicator/internal/base/alarm"
	"replicator/internal/base/clock"
	"replicator/internal/base/wire"
	"replicator/internal/brokers"
	"replicator/internal/brokers/mapping"
	"replicator/internal/config"
	"replicator/internal/event"
	"replicator/internal/journal/ingest"
	"replicator/vclock"
)

const (
	fetchBytes = 1 << 20
	// fetchFor is how long a quiet source goes without looking at its probes.
	fetchFor = 200 * time.Millisecond
	// requestBytes bounds one publish. A fetch may need several, since events are larger than their messages.
	requestBytes = 2 << 20
)

type source struct {
	connector
	config.Source
	// caughtUp is told a time before which all of the topic is in the journal.
	caughtUp func(time.Time)
	waiting  waiting

	accepted, duplicates, skipped, dead atomic.Uint64
}

func newSource(opts *Options, kind string, cfg config.Source, number int) *source {
	s := &source{Source: cfg}
	s.waiting.began = vclock.StampOf(opts.Now())
	s.init(opts, kind, fmt.Sprintf("%s source %d, %s", kind, number, cfg.Topic), fmt.Sprintf("the source of %s from topic %s", cfg.Stream, cfg.Topic))
	return s
}

func (s *source) session(ctx context.Context, b brokers.Broker) error {
	mapper, err := mapping.New(s.Mapping)
	if err != nil {
		return err
	}
	var in brokers.Source
	if err := s.call(ctx, func(ctx context.Context) (err error) {
		in, err = b.Subscribe(ctx, brokers.Subscription{Topic: s.Topic, Name: s.SubscriptionIn(s.opts.Self.Region), Partitions: s.Partitions})
		return err
	}); err != nil {
		return err
	}
	defer in.Close()
	p := newProbes()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return p.run(ctx, in, s) })
	group.Go(func() (err error) {
		for err == nil && ctx.Err() == nil {
			err = s.takeSome(ctx, in, mapper)
			if err == nil {
				s.updateProgress(p)
			}
		}
		return err
	})
	return group.Wait()
}

// updateProgress must be called only when all that has been fetched is in the journal.
func (s *source) updateProgress(p *probes) {
	if !p.advance() {
		return
	}
	s.waiting.stored(p)
	state := wire.BridgeCatchingUp
	if !p.passed.IsZero() {
		s.caughtUp(p.passed)
		if s.opts.Now().Sub(p.passed) < behindAfter {
			state = wire.BridgeUp
		}
	}
	s.succeeded(state)
}

func (s *source) takeSome(ctx context.Context, in brokers.Source, mapper *mapping.Mapper) error {
	brief, cancel := context.WithTimeout(ctx, fetchFor)
	defer cancel()
	deliveries, err := in.Fetch(brief, fetchBytes)
	if err != nil || len(deliveries) == 0 {
		return err
	}
	s.waiting.fetch(deliveries, s.opts.Now())
	for len(deliveries) > 0 {
		n, err := s.take(ctx, mapper, deliveries)
		if err != nil {
			return err
		}
		deliveries = deliveries[n:]
	}
	return s.call(ctx, in.Ack)
}

// take stores one request's worth of deliveries, and returns how many that was.
func (s *source) take(ctx context.Context, mapper *mapping.Mapper, deliveries []brokers.Delivery) (n int, _ error) {
	events, letters := make([]event.Event, 0, len(deliveries)), []deadLetter(nil)
	for size := 0; n < len(deliveries) && size < requestBytes; n++ {
		d := deliveries[n]
		if d.Copied || mapping.IsOurs(d.Message) {
			s.skipped.Add(1)
			continue
		}
		e, err := mapper.ToEvent(d)
		if err == nil {
			err = s.opts.Check(s.Stream, e)
		}
		if err == nil {
			events, size = append(events, e), size+len(e.Raw)
		} else {
			for _, l := range s.deadLettersFor(d, err) {
				letters, size = append(letters, l), size+len(l.Raw)
			}
		}
	}
	result, err := s.publish(ctx, s.Stream, events)
	if err != nil {
		return 0, err
	}
	s.accepted.Add(uint64(result.Accepted))
	s.duplicates.Add(uint64(result.Duplicates))
	return n, s.storeDeadLetters(ctx, letters)
}

func (s *source) publish(ctx context.Context, stream string, events []event.Event) (result ingest.Result, err error) {
	if len(events) == 0 {
		return result, nil
	}
	err = s.retryWrite(ctx, func() (err error) {
		result, err = s.opts.Writer.Publish(ctx, stream, events, nil)
		return err
	})
	return result, err
}

// retryWrite repeats a write until the region takes it, or ctx ends.
func (s *source) retryWrite(ctx context.Context, write func() error) error {
	defer s.opts.Alarms.Set(alarm.SourceWaiting, s.id, "")
	for pause := minPause; ; pause = backOff(pause) {
		err := s.opts.Writable()
		if err == nil {
			err = write()
		}
		if err == nil || ctx.Err() != nil {
			return err
		}
		s.opts.Alarms.Set(alarm.BrokerDown, s.id, "")
		s.raise(wire.BridgeWaiting, alarm.SourceWaiting, fmt.Errorf("its messages stay in the broker: %w", err))
		if err := clock.Sleep(ctx, s.opts.Clock, pause); err != nil {
			return err
		}
	}
}
