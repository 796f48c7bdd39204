package freshness

import (
	"slices"

	"replicator/internal/feed"
	"replicator/internal/journal"
	"replicator/internal/journal/consumers"
	"replicator/vclock"
)

// backlog finds the oldest event of a stream that waits behind a cursor. It reads again
// only where the cursor has moved, or nothing waited and the stream has grown.
type backlog struct {
	// cursor has no Order for the fold, which must take twins too.
	cursor journal.Cursor
	filter consumers.Filter
	// matches is nil if the filter has all events.
	matches func(raw []byte, at vclock.Place) bool
	// fronts has one for each origin, since a healed link puts old events behind new ones.
	fronts []front
	// unacknowledged is the stamp of the oldest event that waits although the cursor covers it, as in a group.
	unacknowledged vclock.Stamp
	oldest         front
	trend          trend
}

// front is what is known of one origin's events after the cursor. A derived stream has one, of no origin.
type front struct {
	origin vclock.Origin
	// No event up to the number clear is waiting. If stamp is set, the event with the number seq is.
	clear, seq uint64
	stamp      vclock.Stamp
	// judged is set once the fold has said whether that is a twin, and unsure if nothing was asked.
	judged, unsure, trimmed bool
}

func (f front) dot() vclock.Dot { return vclock.Dot{Origin: f.origin, Seq: f.seq} }

func (b *backlog) moveTo(c journal.Cursor) {
	if c.Order != b.cursor.Order || c.Position < b.cursor.Position || !c.Clock.Covers(b.cursor.Clock) {
		b.fronts = nil
	} else if c.Order == journal.Live && !b.cursor.Clock.Covers(c.Clock) {
		// The reader may since have received a twin of the waiting event, so that must be checked again.
		for i := range b.fronts {
			b.fronts[i].unsure = true
		}
	}
	b.cursor = c
}

func (m *Meter) setFilter(b *backlog, f consumers.Filter) {
	if f.Equal(b.filter) {
		return
	}
	b.filter, b.fronts, b.matches = f, nil, nil
	selects := feed.Filter{Types: f.Types, Shard: f.Shard, Shards: f.Shards}
	if f.Home != "" {
		selects.Home = func(home string, at vclock.Stamp) bool { return m.opts.Owner(home, at) == f.Home }
	}
	if len(f.About) > 0 {
		selects.About = func(stream string) bool { return slices.Contains(f.About, stream) }
	}
	if !f.IsZero() {
		b.matches = selects.Matches
	}
}

// frontOf returns an origin's front, and resets it if its event may no longer be waiting.
func (b *backlog) frontOf(o vclock.Origin, taken uint64) *front {
	i := slices.IndexFunc(b.fronts, func(f front) bool { return f.origin == o })
	if i < 0 {
		i, b.fronts = len(b.fronts), append(b.fronts, front{origin: o})
	}
	f := &b.fronts[i]
	f.clear = max(f.clear, taken)
	if taken >= f.seq || f.unsure {
		f.stamp, f.unsure = 0, false
	}
	return f
}

func (m *Meter) refresh(s *stream, b *backlog) error {
	b.oldest = front{}
	if b.cursor.Position < s.length {
		f := b.frontOf(vclock.Origin{}, b.cursor.Position)
		if err := m.searchDerived(s.name, b, f, s.length); err != nil {
			return err
		}
		b.oldest = front{stamp: f.stamp, trimmed: f.trimmed || f.seq <= s.trimmed}
	}
	for _, end := range s.ends {
		if err := m.refreshOrigin(s.name, b, end); err != nil {
			return err
		}
	}
	if before(b.unacknowledged, b.oldest.stamp) {
		b.oldest = front{stamp: b.unacknowledged, judged: true}
	}
	b.trend.observe(m.now, b.oldest.stamp)
	return nil
}

func (m *Meter) refreshOrigin(stream string, b *backlog, end vclock.Dot) error {
	taken := b.cursor.Clock.Get(end.Origin)
	if taken >= end.Seq {
		return nil
	}
	f := b.frontOf(end.Origin, taken)
	if m.cuts.Void(f.dot()) || b.cursor.Order == journal.Settled && !f.judged && m.progress.Heads.Has(f.dot()) {
		f.stamp = 0
	}
	if f.stamp == 0 && f.clear < end.Seq {
		if err := m.search(stream, b, f, end.Seq); err != nil {
			return err
		}
	}
	if before(f.stamp, b.oldest.stamp) {
		b.oldest = *f
		b.oldest.trimmed = f.trimmed || m.trimmed.Has(f.dot())
	}
	return nil
}
