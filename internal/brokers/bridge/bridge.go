// Package bridge runs a region's sources and sinks. A source acknowledges a message only
// once it, or its dead letter, is in the journal. A sink moves its cursor only once the
// broker has stored what came before, and nothing after its cursor is trimmed. A broker
// that fails raises an alarm and is tried again; it never stops the region.
package bridge

import (
	"context"
	"sync"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/base/clock"
	"replicator/internal/base/wire"
	"replicator/internal/brokers"
	"replicator/internal/config"
	"replicator/internal/event"
	"replicator/internal/journal"
	"replicator/internal/journal/consumers"
	"replicator/internal/journal/ingest"
	"replicator/internal/mesh/sources"
	"replicator/vclock"
)

// Options is what a Bridge works with.
type Options struct {
	Self    vclock.Origin
	Brokers []config.Broker
	// Connect makes a back end. It is called by Run.
	Connect   func(config.Broker) brokers.Broker
	Journal   *journal.Journal
	Writer    *ingest.Writer
	Consumers *consumers.Table
	Clock     clock.Clock
	Alarms    *alarm.Board

	// Now is the time that the region stamps with, and Frontier the last that it recorded for its sources.
	Now      func() time.Time
	Frontier func() (sources.Frontier, error)
	// Writable returns why the region takes no events, and Check why a stream does not take one.
	Writable func() error
	Check    func(stream string, e event.Event) error
	// Read returns up to limit of a sink's events after a cursor, and waits for the first.
	Read func(ctx context.Context, sink config.Sink, cursor string, limit int, wait time.Duration) (events [][]byte, next string, err error)
	// ParseCursor refuses one that is not of this mesh and stream.
	ParseCursor func(stream, text string) (journal.Cursor, error)
}

// Bridge is safe for concurrent use. Every node has one, and the node that leads runs it.
type Bridge struct {
	opts    Options
	sources []*source
	sinks   []*sink
}

// New returns a bridge that connects to its brokers only in Run.
func New(opts Options) *Bridge {
	b := &Bridge{opts: opts}
	for _, section := range opts.Brokers {
		for _, cfg := range section.Sources {
			b.sources = append(b.sources, newSource(&b.opts, section.Kind, cfg, len(b.sources)+1))
		}
		for _, cfg := range section.Sinks {
			b.sinks = append(b.sinks, newSink(&b.opts, section.Kind, cfg))
		}
	}
	return b
}

// Run works until ctx ends. It fails only if the journal cannot be read.
func (b *Bridge) Run(ctx context.Context) error {
	reporter, err := b.newReporter()
	if err != nil {
		return err
	}
	// The mesh should know of a source before its first event.
	reported := reporter.Report(ctx) == nil
	backEnds := map[string]brokers.Broker{}
	for _, section := range b.opts.Brokers {
		backEnds[section.Kind] = b.opts.Connect(section)
	}
	var running sync.WaitGroup
	for _, s := range b.sources {
		running.Go(func() { s.runSessions(ctx, backEnds[s.kind], s.session) })
	}
	for _, s := range b.sinks {
		running.Go(func() { s.runSessions(ctx, backEnds[s.kind], s.session) })
	}
	// Without sources, one successful report is enough.
	for (!reported || len(b.sources) > 0) && clock.Sleep(ctx, b.opts.Clock, sources.ReportEvery) == nil {
		reported = reporter.Report(ctx) == nil
	}
	running.Wait()
	return nil
}

// newReporter is needed without sources too, since the region may have had some.
func (b *Bridge) newReporter() (*sources.Reporter, error) {
	last, err := b.opts.Frontier()
	if err != nil {
		return nil, err
	}
	var streams []string
	for _, s := range b.sources {
		streams = append(streams, s.Stream)
	}
	reporter := sources.NewReporter(streams, last, func(ctx context.Context, record []byte) error {
		err := b.opts.Writable()
		if err == nil {
			_, err = b.opts.Writer.Record(ctx, sources.Topic, record)
		}
		return err
	})
	for i, s := range b.sources {
		s.caughtUp = func(asOf time.Time) { reporter.CaughtUp(i, asOf) }
		s.waiting.change(func() { s.waiting.caughtUp = last[s.Stream] })
	}
	return reporter, nil
}

// Sources describes the sources, in the order of the region's file.
func (b *Bridge) Sources() (all []wire.Source) {
	for _, s := range b.sources {
		all = append(all, wire.Source{
			Broker: s.kind, Topic: s.Topic, Stream: s.Stream, State: *s.state.Load(),
			Accepted: s.accepted.Load(), Duplicates: s.duplicates.Load(), Skipped: s.skipped.Load(), DeadLetters: s.dead.Load(),
		})
	}
	return all
}

// Sinks describes the sinks, in the order of the region's file.
func (b *Bridge) Sinks() (all []wire.Sink) {
	for _, s := range b.sinks {
		all = append(all, wire.Sink{Broker: s.kind, Topic: s.Topic, Stream: s.Stream, State: *s.state.Load(), Sent: s.sent.Load(), Consumer: s.consumer.Name})
	}
	return all
}
