package freshness

import (
	"context"
	"errors"
	"slices"

	"replicator/internal/base/wire"
	"replicator/internal/fold"
	"replicator/internal/journal"
	"replicator/vclock"
)

// Queues returns every queue by stream, then by kind in the order of wire.QueueKinds, then by name.
func (m *Meter) Queues(ctx context.Context) ([]wire.Queue, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.measure(ctx); err != nil {
		return nil, err
	}
	all := m.shared()
	for _, s := range m.sorted {
		for _, r := range s.sources {
			all = append(all, s.own(m.queueOf(r)))
		}
		if s.target() > 0 {
			all = m.appendUpstream(all, s)
		}
		for _, r := range slices.Concat(s.sinks, s.consumers, s.groups) {
			all = append(all, s.own(m.queueOf(r)))
		}
	}
	return all, nil
}

// shared returns the queues that all streams go through.
func (m *Meter) shared() []wire.Queue {
	fold := m.foldQueue(m.slowest)
	if fold.TimeInQueueSeconds > 0 && fold.SecondsLeft == nil {
		fold.SecondsLeft = untilHeard(m.links, m.waitingFor)
	}
	return append(slices.Clone(m.links), fold)
}

// appendUpstream adds the links and the fold, as far as they concern one stream.
func (m *Meter) appendUpstream(to []wire.Queue, s *stream) []wire.Queue {
	for _, q := range m.lateLinks {
		to = append(to, s.own(q))
	}
	slowest := s
	if inputs, ruled := m.progress.Rules.Inputs[s.name]; s.derived && !ruled {
		slowest = m.slowest
	} else if s.derived {
		for _, input := range inputs {
			slowest = slowerToFold(slowest, m.streams[input])
		}
	}
	return append(to, s.own(m.foldQueue(slowest)))
}

func (m *Meter) foldQueue(s *stream) wire.Queue {
	q := wire.Queue{Kind: wire.QueueFold, Name: m.opts.Region, TimeInQueueSeconds: age(m.now, s.fold.oldest.stamp)}
	if q.TimeInQueueSeconds > 0 {
		q.Why, q.SecondsLeft = m.whyOfFold(s.fold.oldest), s.fold.trend.secondsLeft(m.now)
	}
	return q
}

func (m *Meter) queueOf(r *reader) wire.Queue {
	q := wire.Queue{Kind: r.kind, Name: r.name, Region: r.region, TimeInQueueSeconds: age(m.now, r.oldest.stamp)}
	if r.kind != wire.QueueSink {
		q.Filter = describeFilter(r.filter)
	}
	if q.TimeInQueueSeconds > 0 {
		q.Why, q.SecondsLeft = m.whyOfReader(r), r.trend.secondsLeft(m.now)
	}
	return q
}

// own labels a queue with the stream's name and freshness target.
func (s *stream) own(q wire.Queue) wire.Queue {
	q.Stream = s.name
	if s.target() > 0 {
		q.TargetSeconds = s.target()
		q.BreachRatio = new(q.TimeInQueueSeconds / q.TargetSeconds)
	}
	return q
}

// worst returns the queue that is furthest behind. A tie goes to the one that is further upstream.
func (m *Meter) worst(s *stream) (worst wire.Queue) {
	for i, q := range m.appendUpstream(nil, s) {
		if i == 0 || q.TimeInQueueSeconds > worst.TimeInQueueSeconds {
			worst = q
		}
	}
	if age(m.now, s.waitingSince()) > worst.TimeInQueueSeconds {
		worst = s.own(m.queueOf(s.slowest))
	}
	return worst
}

// Streams describes, by name, the first streams that are wanted, up to a limit.
func (m *Meter) Streams(ctx context.Context, wanted func(name string) bool, limit int) ([]wire.Stream, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.measure(ctx); err != nil {
		return nil, err
	}
	page := []wire.Stream{}
	for _, s := range m.sorted {
		if len(page) == limit || !wanted(s.name) {
			continue
		}
		if err := m.findLatest(s); err != nil {
			return nil, err
		}
		worst := m.worst(s)
		described := wire.Stream{
			Name: s.name, Derived: s.derived, Keyed: s.rules != nil && s.rules.Conflicts != nil, Consumers: len(s.consumers), Groups: len(s.groups),
			TargetSeconds: worst.TargetSeconds, TimeInQueueSeconds: worst.TimeInQueueSeconds, BreachRatio: worst.BreachRatio,
		}
		if s.latest != 0 {
			described.Latest = new(s.latest.Time())
		}
		page = append(page, described)
	}
	return page, nil
}

func (m *Meter) findLatest(s *stream) (err error) {
	if s.length == s.trimmed && !slices.ContainsFunc(s.ends, func(d vclock.Dot) bool { return !m.trimmed.Has(d) }) {
		s.latest = 0
		return nil
	}
	if s.length > s.latestAt.Position {
		s.latest, err = m.derivedStamp(s.name, s.length)
		if err != nil {
			return err
		}
	}
	for _, end := range s.ends {
		if s.latestAt.Clock.Has(end) {
			continue
		}
		if b, err := m.opts.Journal.Find(end); b != nil {
			s.latest = max(s.latest, b.Stamp)
		} else if err != nil && !errors.Is(err, journal.ErrTrimmed) {
			return err
		}
	}
	s.latestAt = journal.Cursor{Clock: s.ends, Position: s.length}
	return nil
}

func (m *Meter) derivedStamp(stream string, position uint64) (stamp vclock.Stamp, err error) {
	err = m.opts.Fold.View(func(v fold.View) error {
		return v.Derived.Skim(stream, position-1, position, func(_ []byte, at vclock.Place) bool {
			stamp = at.Stamp
			return false
		})
	})
	return stamp, err
}
