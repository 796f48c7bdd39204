package freshness

import (
	"errors"

	"replicator/internal/fold"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/vclock"
)

const (
	// passAtOnce bounds the events that one measurement passes over as twins or as filtered
	// out. Beyond it the next event counts as waiting, until a later one has looked at it.
	passAtOnce = 200_000
	// derivedAtOnce bounds the events that are looked at while the fold waits.
	derivedAtOnce = 1024
)

// search moves a front to the first event, up to end, that the reader would be given.
func (m *Meter) search(stream string, b *backlog, f *front, end uint64) error {
	r := m.opts.Journal.NewReader(vclock.Clock{{Origin: f.origin, Seq: f.clear}}, journal.Query{Origin: f.origin, Stream: stream})
	for f.stamp == 0 && f.clear < end {
		next, err := r.Next()
		switch {
		case errors.Is(err, journal.ErrTrimmed):
			// The event has been trimmed, and its stamp with it. It was at least this old.
			gone := m.opts.Journal.Trimmed().Of(f.origin)
			f.seq, f.stamp, f.judged, f.trimmed = gone.Seq, gone.Stamp, true, true
			return nil
		case err != nil:
			return err
		case next == nil:
			f.clear = end
		default:
			if err := m.searchBatch(next, b, f); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *Meter) searchBatch(next *batch.Batch, b *backlog, f *front) error {
	twins, err := m.twinsIn(next, b.cursor)
	if err != nil {
		return err
	}
	var events [][]byte
	if b.matches != nil && m.passed < passAtOnce {
		events, err = m.unpacker.Unpack(next)
		if err != nil {
			return err
		}
	}
	f.clear, f.judged = max(f.clear, next.First-1), m.progress.Heads.Has(next.Last())
	for i := int(f.clear + 1 - next.First); i < next.Count && f.stamp == 0; i++ {
		at := next.Place(i)
		m.meet(f, at, !twins.Has(i) && (events == nil || b.matches(events[i], at)))
	}
	return nil
}

// meet stops a front at an event that the reader is waiting for, and moves it past any other.
func (m *Meter) meet(f *front, at vclock.Place, wanted bool) {
	f.unsure = m.passed >= passAtOnce
	if wanted || f.unsure {
		f.seq, f.stamp, f.trimmed = at.Seq, at.Stamp, false
	} else {
		f.clear, m.passed = at.Seq, m.passed+1
	}
}

func (m *Meter) twinsIn(b *batch.Batch, c journal.Cursor) (batch.Set, error) {
	switch c.Order {
	case journal.Live:
		return m.opts.Fold.Delivered(b, c.Clock)
	case journal.Settled:
		return m.opts.Fold.Dropped(b)
	default:
		return nil, nil
	}
}

func (m *Meter) searchDerived(stream string, b *backlog, f *front, end uint64) (err error) {
	for err == nil && f.stamp == 0 && f.clear < end {
		err = m.opts.Fold.View(func(v fold.View) error {
			if trimmed, _ := v.Derived.Extent(stream); f.clear < trimmed {
				f.seq, f.stamp, f.trimmed = trimmed, v.Horizon, true
				return nil
			}
			last := min(end, f.clear+derivedAtOnce)
			err := v.Derived.Skim(stream, f.clear, last, func(raw []byte, at vclock.Place) bool {
				m.meet(f, at, b.matches == nil || b.matches(raw, at))
				return f.stamp == 0
			})
			if err == nil && f.stamp == 0 {
				f.clear = last
			}
			return err
		})
	}
	return err
}
