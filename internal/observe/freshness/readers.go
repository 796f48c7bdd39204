package freshness

import (
	"fmt"
	"slices"
	"strings"

	"replicator/internal/base/wire"
	"replicator/internal/brokers/bridge"
	"replicator/internal/journal"
	"replicator/internal/journal/consumers"
	"replicator/internal/rules"
	"replicator/vclock"
)

// stream is what is remembered of one stream between measurements.
type stream struct {
	name    string
	derived bool
	// rules is nil if it has none.
	rules *rules.Stream
	// ends is for a stream of the journal, and trimmed and length are for one of the fold.
	ends            vclock.Clock
	trimmed, length uint64

	fold backlog
	// Each of these is sorted by name.
	sources, sinks, consumers, groups []*reader

	// unchanged is set while nothing has changed that the backlogs of the fold and the consumers depend on.
	unchanged bool
	// slowest is the reader that has waited longest, or nil.
	slowest *reader

	// latest is the stamp of the newest event as of latestAt.
	latest   vclock.Stamp
	latestAt journal.Cursor
}

func (s *stream) exists() bool {
	return s.rules != nil || s.length > 0 || len(s.ends)+len(s.consumers)+len(s.groups)+len(s.sinks)+len(s.sources) > 0
}

// target is in seconds, and 0 for none.
func (s *stream) target() float64 {
	if s.rules == nil {
		return 0
	}
	return s.rules.Freshness.Seconds()
}

func (s *stream) waitingSince() vclock.Stamp {
	if s.slowest == nil {
		return 0
	}
	return s.slowest.oldest.stamp
}

// reader is a consumer, a group, a sink or a source.
type reader struct {
	backlog
	kind, name string
	// state is a source's or a sink's.
	state string
	// set is a consumer's record, and seen the version of the table that last had it.
	set  consumers.Entry
	seen uint64
	// record is a group's last.
	record vclock.Dot
	// region is a group's own, or where a consumer's cursor was last stored.
	region string
}

func readerIn(list *[]*reader, kind, name string) *reader {
	i, found := slices.BinarySearchFunc(*list, name, func(r *reader, name string) int { return strings.Compare(r.name, name) })
	if !found {
		*list = slices.Insert(*list, i, &reader{kind: kind, name: name})
	}
	return (*list)[i]
}

// readConsumers leaves out the cursors of sinks, which their own regions measure.
func (m *Meter) readConsumers() error {
	all, version, err := m.opts.Consumers.ListIfChanged(m.version)
	if err != nil || version == m.version {
		return err
	}
	for _, e := range all {
		if strings.HasPrefix(e.Name, bridge.ConsumerPrefix) {
			continue
		}
		s := m.stream(e.Stream)
		r := readerIn(&s.consumers, wire.QueueConsumer, e.Name)
		s.unchanged = s.unchanged && e.Cursor == r.set.Cursor && e.Filter.Equal(r.filter)
		if e.Cursor != r.set.Cursor {
			c, err := journal.ParseCursor(e.Cursor)
			if err != nil {
				return fmt.Errorf("read the cursor of consumer %s of %s: %w", e.Name, e.Stream, err)
			}
			r.moveTo(c)
		}
		m.setFilter(&r.backlog, e.Filter)
		r.set, r.seen, r.region = e, version, e.Region
	}
	for _, s := range m.streams {
		had := len(s.consumers)
		s.consumers = slices.DeleteFunc(s.consumers, func(r *reader) bool { return r.seen != version })
		s.unchanged = s.unchanged && len(s.consumers) == had
	}
	m.version = version
	return nil
}

func (m *Meter) readBridge() error {
	for _, b := range m.opts.Bridge.Backlogs() {
		r := readerIn(&m.stream(b.Stream).sources, wire.QueueSource, b.Name)
		r.state, r.oldest.stamp = b.State, b.Since
		r.trend.observe(m.now, b.Since)
	}
	places, err := m.opts.Bridge.Places()
	for _, p := range places {
		s := m.stream(p.Stream)
		// A sink goes on from the oldest event that is retained.
		p.Cursor.Clock, p.Cursor.Position = p.Cursor.Clock.Merge(m.trimmed.Clock()), max(p.Cursor.Position, s.trimmed)
		r := readerIn(&s.sinks, wire.QueueSink, p.Name)
		r.state = p.State
		r.moveTo(p.Cursor)
		m.setFilter(&r.backlog, p.Filter)
	}
	return err
}
