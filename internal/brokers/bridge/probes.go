package bridge

import (
	"context"
	"time"

	"replicator/internal/base/clock"
	"replicator/internal/brokers"
	"replicator/internal/mesh/sources"
	"replicator/vclock"
)

const (
	// maxProbes bounds the probes that a source has yet to reach. Later ones are dropped.
	maxProbes = 256
	// behindAfter is the lag at which status says that a source is catching up.
	behindAfter = 5 * time.Second
)

// probe is one answer to where a topic ends. Once it is reached, every message from before at has been fetched.
type probe struct {
	at      time.Time
	reached func() bool
}

// probes finds out how far in time a source has read, and that its broker still answers.
type probes struct {
	queue chan probe

	// The rest belongs to the goroutine that fetches. passed is the time of the last probe that it has reached.
	next   probe
	passed time.Time
}

func newProbes() *probes { return &probes{queue: make(chan probe, maxProbes)} }

func (p *probes) run(ctx context.Context, in brokers.Source, s *source) error {
	for {
		next := probe{at: s.opts.Now()}
		if err := s.call(ctx, func(ctx context.Context) (err error) {
			next.reached, err = in.End(ctx)
			return err
		}); err != nil {
			return err
		}
		s.waiting.change(func() { s.waiting.answered = vclock.StampOf(s.opts.Now()) })
		select {
		case p.queue <- next:
		default:
		}
		if err := clock.Sleep(ctx, s.opts.Clock, sources.ReportEvery); err != nil {
			return err
		}
	}
}

// advance passes the probes that have been reached, and reports whether the broker has answered any.
func (p *probes) advance() (answered bool) {
	for {
		if p.next.reached == nil {
			select {
			case p.next = <-p.queue:
			default:
				return !p.passed.IsZero()
			}
		}
		if !p.next.reached() {
			return true
		}
		p.passed, p.next = p.next.at, probe{}
	}
}
