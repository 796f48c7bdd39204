package region

import (
	"context"
	"time"

	"replicator/internal/base/member"
	"replicator/internal/brokers/bridge"
	"replicator/internal/config"
	"replicator/internal/event"
	"replicator/internal/journal"
	"replicator/internal/mesh/sources"
)

func (r *Region) newBridge(now func() time.Time) *bridge.Bridge {
	return bridge.New(bridge.Options{
		Self: r.dir.Self, Brokers: r.config.Brokers, Connect: r.seams.Broker,
		Journal: r.journal, Writer: r.writer, Consumers: r.consumers, Clock: r.seams.Clock, Alarms: r.alarms,
		Now: now, Frontier: func() (sources.Frontier, error) { return r.fold.Frontier(member.Of(r.dir.Self)) },
		Writable: r.checkMember, Read: r.readForSink,
		Check: func(stream string, e event.Event) error {
			return r.checkEvents(Publish{Stream: stream, Events: []event.Event{e}})
		},
		ParseCursor: func(stream, text string) (journal.Cursor, error) { return r.parseStreamCursor("cursor", text, stream) },
	})
}

func (r *Region) readForSink(ctx context.Context, sink config.Sink, cursor string, limit int, wait time.Duration) ([][]byte, string, error) {
	page, err := r.Read(ctx, Read{Stream: sink.Stream, Settled: sink.Settled, Home: sink.Home, Cursor: cursor, Limit: limit, Wait: wait})
	return page.Events, page.Cursor, err
}
