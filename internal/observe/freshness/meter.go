// Package freshness measures time in queue: the age of the oldest event that a link, the
// fold, a source, a sink, a consumer or a group has yet to take. It is 0 when nothing waits, and
// never 0 where that cannot be known. It only reads, and is on no event's way.
package freshness

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/base/clock"
	"replicator/internal/base/wire"
	"replicator/internal/brokers/bridge"
	"replicator/internal/fold"
	"replicator/internal/fold/derived"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/internal/journal/consumers"
	"replicator/vclock"
)

// Options is what a Meter works with.
type Options struct {
	Region    string
	Journal   *journal.Journal
	Fold      *fold.Fold
	Consumers *consumers.Table
	Bridge    *bridge.Bridge
	Alarms    *alarm.Board
	Clock     clock.Clock
	// Now is the time that the region stamps with.
	Now func() time.Time
	// Follows is true on a node that runs no links, sources or sinks, and so cannot measure them.
	Follows func() bool
	Peers   func() []wire.Peer
	// WaitingFor names the members that keep events from settling.
	WaitingFor func() []string
	// Owner names the region that answers for what had the named home at a stamp.
	Owner func(home string, at vclock.Stamp) string
}

// Meter is safe for concurrent use.
type Meter struct {
	opts    Options
	summary atomic.Pointer[Summary]

	mu      sync.Mutex
	streams map[string]*stream
	sorted  []*stream
	// version is that of the consumers when they were last read. The groups have their own, and the roster's epoch.
	version, groupsVersion uint64
	groupsEpoch            uint16
	rates                  rates
	arrivals               map[string]arrival
	alarmed                []string
	reviewed               bool
	unpacker               batch.Unpacker
	moment
}

// moment is what one measurement reads once.
type moment struct {
	now        vclock.Stamp
	progress   fold.Progress
	trimmed    batch.Heads
	cuts       batch.Cuts
	links      []wire.Queue
	lateLinks  []wire.Queue
	waitingFor []string
	paused     bool
	// slowest is the stream that has waited longest for the fold.
	slowest *stream
	// passed counts the events that searches have passed over.
	passed int
}

// New returns a meter. It reads nothing until it is asked to measure.
func New(opts Options) *Meter {
	m := &Meter{opts: opts, streams: map[string]*stream{}}
	m.summary.Store(&Summary{at: opts.Clock.Elapsed()})
	m.rates.add(opts.Clock.Elapsed(), opts.Journal.Heads())
	return m
}

func (m *Meter) stream(name string) *stream {
	s := m.streams[name]
	if s == nil {
		s = &stream{name: name, derived: derived.Is(name)}
		m.streams[name], m.sorted = s, nil
	}
	return s
}

// measure brings every backlog up to date. Cursors are read after the ends of streams, so
// that an event which comes and is taken in between does not count.
func (m *Meter) measure(ctx context.Context) error {
	m.now, m.passed = vclock.StampOf(m.opts.Now()), 0
	for name, ends := range m.opts.Journal.StreamEnds() {
		if !strings.HasPrefix(name, "$") {
			s := m.stream(name)
			s.ends, s.unchanged = ends, s.unchanged && slices.Equal(s.ends, ends)
		}
	}
	if err := m.opts.Fold.View(m.readFold); err != nil {
		return err
	}
	trimmed, cuts := m.opts.Journal.Trimmed(), m.opts.Journal.Cuts()
	if !slices.Equal(trimmed.Clock(), m.trimmed.Clock()) || !slices.Equal(cuts, m.cuts) {
		m.stir()
	}
	m.trimmed, m.cuts, m.waitingFor, m.slowest = trimmed, cuts, m.opts.WaitingFor(), &stream{}
	m.paused = m.opts.Fold.Paused()
	if err := cmp.Or(m.readConsumers(), m.readGroups()); err != nil {
		return err
	}
	if !m.opts.Follows() {
		m.readLinks()
		if err := m.readBridge(); err != nil {
			return err
		}
	}
	folded := journal.Cursor{Clock: m.progress.Heads.Clock()}
	for name, s := range m.streams {
		if !s.exists() {
			delete(m.streams, name)
			m.sorted = nil
		} else if err := m.measureStream(ctx, s, folded); err != nil {
			return err
		}
	}
	if m.sorted == nil {
		m.sorted = slices.SortedFunc(maps.Values(m.streams), func(a, b *stream) int { return strings.Compare(a.name, b.name) })
	}
	return nil
}

func (m *Meter) readFold(v fold.View) error {
	if v.Rules != m.progress.Rules {
		for _, s := range m.streams {
			s.rules = nil
		}
		for name, rules := range v.Rules.Streams {
			m.stream(name).rules = &rules
		}
	}
	m.progress = v.Progress
	for _, digest := range v.Derived.Digests() {
		s := m.stream(digest.Name)
		trimmed, length := v.Derived.Extent(digest.Name)
		s.trimmed, s.length, s.unchanged = trimmed, length, s.unchanged && trimmed == s.trimmed && length == s.length
	}
	return nil
}

func (m *Meter) stir() {
	for _, s := range m.streams {
		s.unchanged = false
	}
}

func (m *Meter) measureStream(ctx context.Context, s *stream, folded journal.Cursor) error {
	if s.unchanged && len(s.sources)+len(s.sinks) == 0 {
		return nil
	}
	s.fold.moveTo(folded)
	if !s.derived {
		if err := m.refresh(s, &s.fold); err != nil {
			return err
		}
		m.slowest = slowerToFold(m.slowest, s)
	}
	s.slowest = nil
	for _, r := range slices.Concat(s.sources, s.sinks, s.consumers, s.groups) {
		if r.kind != wire.QueueSource {
			if err := cmp.Or(ctx.Err(), m.refresh(s, &r.backlog)); err != nil {
				return err
			}
		}
		if before(r.oldest.stamp, s.waitingSince()) {
			s.slowest = r
		}
	}
	s.unchanged = s.fold.oldest.stamp == 0 && m.passed < passAtOnce
	return nil
}

func slowerToFold(a, b *stream) *stream {
	if b != nil && before(b.fold.oldest.stamp, a.fold.oldest.stamp) {
		return b
	}
	return a
}

// before compares two stamps, and treats zero as later than any other.
func before(a, b vclock.Stamp) bool { return a != 0 && (b == 0 || a < b) }
