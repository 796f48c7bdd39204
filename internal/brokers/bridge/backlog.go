package bridge

import (
	"fmt"
	"sync"
	"time"

	"replicator/internal/base/wire"
	"replicator/internal/brokers"
	"replicator/internal/journal"
	"replicator/internal/journal/consumers"
	"replicator/internal/mesh/sources"
	"replicator/vclock"
)

// unreachableAfter is how long a broker may leave a source's probes unanswered before its backlog is unknown.
const unreachableAfter = 3 * sources.ReportEvery

// Backlog is what a source has yet to store.
type Backlog struct {
	Stream, Name, State string
	// Since is when its oldest message came, or 0 if there is none. While the broker is
	// unreachable, it is the last time at which the backlog was known to be empty.
	Since vclock.Stamp
}

// Place is how far a sink has sent.
type Place struct {
	Stream, Name, State string
	Cursor              journal.Cursor
	Filter              consumers.Filter
}

// waiting is what a source knows of its backlog. Any goroutine may use it.
type waiting struct {
	mu sync.Mutex
	// All that the topic held at caughtUp is stored. began stands in until that is known.
	began, caughtUp, answered vclock.Stamp
	// fetched is when the oldest message of the last fetch came, and unreached the
	// time of the first probe that found messages which are not stored yet.
	fetched, unreached vclock.Stamp
}

func (w *waiting) change(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

func (w *waiting) fetch(deliveries []brokers.Delivery, now time.Time) {
	oldest := now
	for i := range deliveries {
		if at := deliveries[i].Stored; at.Unix() > 0 && at.Before(oldest) {
			oldest = at
		}
	}
	w.change(func() { w.fetched = vclock.StampOf(oldest) })
}

// stored records that all that was fetched is in the journal. While more messages wait, it
// keeps the time of the last fetch as the best estimate of the next message's age.
func (w *waiting) stored(p *probes) {
	w.change(func() {
		w.caughtUp, w.unreached = max(w.caughtUp, vclock.StampOf(p.passed)), vclock.StampOf(p.next.at)
		if w.unreached == 0 {
			w.fetched = 0
		}
	})
}

func (s *source) backlog() Backlog {
	w, b := &s.waiting, Backlog{Stream: s.Stream, State: *s.state.Load()}
	now := vclock.StampOf(s.opts.Now())
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, at := range []vclock.Stamp{w.fetched, w.unreached} {
		if at != 0 && (b.Since == 0 || at < b.Since) {
			// A producer may give a message any time, but it came after the topic was last read to its end.
			b.Since = max(at, w.caughtUp)
		}
	}
	if w.answered != 0 && w.answered.Add(unreachableAfter) < now {
		b.State = wire.BridgeDown
	}
	if b.State == wire.BridgeDown || b.State == wire.BridgeStarting {
		if w.caughtUp != 0 {
			b.Since = w.caughtUp
		} else if b.Since == 0 || w.began < b.Since {
			b.Since = w.began
		}
	}
	return b
}

// names tells apart the connectors that share a stream, a broker and a topic.
type names map[[2]string]int

func (n names) next(stream, kind, topic string) string {
	name := kind + ":" + topic
	key := [2]string{stream, name}
	n[key]++
	if n[key] > 1 {
		return fmt.Sprintf("%s#%d", name, n[key])
	}
	return name
}

// Backlogs describes the sources.
func (b *Bridge) Backlogs() (all []Backlog) {
	named := names{}
	for _, s := range b.sources {
		backlog := s.backlog()
		backlog.Name = named.next(s.Stream, s.kind, s.Topic)
		all = append(all, backlog)
	}
	return all
}

// Places describes the sinks. It goes by what the broker has stored, which is ahead of the committed cursor.
func (b *Bridge) Places() (all []Place, err error) {
	named := names{}
	for _, s := range b.sinks {
		p := Place{Stream: s.Stream, Name: named.next(s.Stream, s.kind, s.Topic), State: *s.state.Load()}
		if text := s.reached.Load(); text != nil {
			p.Cursor, err = journal.ParseCursor(*text)
		} else {
			p.Cursor, err = s.committed()
		}
		if err != nil {
			return nil, err
		}
		p.Cursor.Order = orderOf(s.Sink)
		if s.Home {
			p.Filter.Home = s.opts.Self.Region
		}
		all = append(all, p)
	}
	return all, nil
}
