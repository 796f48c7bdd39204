package freshness

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/base/wire"
)

const (
	// ReviewEvery is how often Review should be called.
	ReviewEvery = time.Second
	// behindAfter is the time in queue from which a queue without a target counts as behind.
	behindAfter = 5 * time.Second
	// maxAlarms bounds the streams with an alarm of their own, since one broken link makes all stale.
	maxAlarms = 10
	// others is the subject of the alarm about the rest. It is no stream's name.
	others = "other streams"
)

// Summary is what the last Review found. It is never changed.
type Summary struct {
	FoldSeconds float64
	// Rates gives the events a second by the region that accepted them.
	Rates map[string]float64
	// Behind has the links and the fold, and then the worst queue of each stream, worst first.
	// It is not shortened, since the meter does not know which streams a caller may see.
	Behind []wire.Queue
	// at is the clock's Elapsed when it was made.
	at time.Duration
}

// Summary never waits, so status answers whatever the disk does. A Review waits for
// the fold and the journal, so while none ends, the fold counts as behind.
func (m *Meter) Summary() Summary {
	s := *m.summary.Load()
	if old := m.opts.Clock.Elapsed() - s.at; old >= behindAfter+ReviewEvery {
		s.FoldSeconds += old.Truncate(time.Millisecond).Seconds()
		stuck := wire.Queue{Kind: wire.QueueFold, Name: m.opts.Region, TimeInQueueSeconds: s.FoldSeconds,
			Why: "nothing could be measured for " + formatSeconds(old.Seconds()) + ": the fold or the disk does not answer"}
		s.Behind = slices.DeleteFunc(slices.Clone(s.Behind), func(q wire.Queue) bool { return q.Kind == wire.QueueFold && q.Stream == "" })
		s.Behind = slices.Insert(s.Behind, 0, stuck)
	}
	return s
}

// Review measures, renews the Summary, and raises and clears the alarms.
func (m *Meter) Review(ctx context.Context) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.measure(ctx); err != nil {
		return err
	}
	late := m.lateStreams()
	behind := slices.DeleteFunc(m.shared(), func(q wire.Queue) bool { return q.TimeInQueueSeconds < behindAfter.Seconds() })
	for _, l := range late {
		if l.ratio > 0 {
			behind = append(behind, m.worst(l.stream))
		} else {
			behind = append(behind, l.own(m.queueOf(l.slowest)))
		}
	}
	m.rates.add(m.opts.Clock.Elapsed(), m.opts.Journal.Heads())
	m.summary.Store(&Summary{FoldSeconds: age(m.now, m.slowest.fold.oldest.stamp), Rates: m.rates.byRegion(), Behind: behind, at: m.opts.Clock.Elapsed()})
	// At the first review the links and sources have had no time to connect.
	if m.reviewed && !m.opts.Follows() {
		m.raise(slices.DeleteFunc(late, func(l lateStream) bool { return l.ratio == 0 }))
	}
	m.reviewed = true
	return nil
}

// lateStream is a stream that is past its freshness target, or that has none and is behind.
type lateStream struct {
	*stream
	ratio, seconds float64
}

// lateStreams returns them worst first.
func (m *Meter) lateStreams() (late []lateStream) {
	var links float64
	for _, q := range m.lateLinks {
		links = max(links, q.TimeInQueueSeconds)
	}
	for _, s := range m.sorted {
		seconds, target := age(m.now, s.waitingSince()), s.target()
		if worst := max(seconds, links, age(m.now, s.fold.oldest.stamp)); target > 0 && worst > target {
			late = append(late, lateStream{s, worst / target, worst})
		} else if target == 0 && seconds >= behindAfter.Seconds() {
			late = append(late, lateStream{s, 0, seconds})
		}
	}
	slices.SortFunc(late, func(a, b lateStream) int {
		return cmp.Or(cmp.Compare(b.ratio, a.ratio), cmp.Compare(b.seconds, a.seconds), cmp.Compare(a.name, b.name))
	})
	return late
}

// raise takes the breaches, worst first. A stream keeps its alarm for as long as it is
// stale, so that a change of rank does not look like a recovery.
func (m *Meter) raise(breaches []lateStream) {
	m.alarmed = slices.DeleteFunc(m.alarmed, func(stream string) bool {
		over := !slices.ContainsFunc(breaches, func(l lateStream) bool { return l.name == stream })
		if over {
			m.opts.Alarms.Set(alarm.FreshnessBreach, stream, "")
		}
		return over
	})
	rest := ""
	for _, l := range breaches {
		if len(m.alarmed) < maxAlarms && !slices.Contains(m.alarmed, l.name) {
			m.alarmed = append(m.alarmed, l.name)
		}
		if slices.Contains(m.alarmed, l.name) {
			m.opts.Alarms.Set(alarm.FreshnessBreach, l.name, m.describeBreach(m.worst(l.stream)))
		} else if rest == "" {
			rest = fmt.Sprintf("%d more over the target, which /v1/streams lists; of those the worst: %s", len(breaches)-maxAlarms, m.describeBreach(m.worst(l.stream)))
		}
	}
	m.opts.Alarms.Set(alarm.FreshnessBreach, others, rest)
}
