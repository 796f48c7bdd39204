// Package salvage publishes again what lay past the cut of a removed member: the
// batches of a journal from before a rejoin that the mesh lacks, and the void
// batches of a forked history. Each counts once, however many regions hold it and
// wherever one crashes, because the fold remembers what it has applied. Nothing is
// deleted before all of it has settled.
package salvage

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/base/clock"
	"replicator/internal/base/wire"
	"replicator/internal/fold"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/internal/storage/disk"
	"replicator/vclock"
)

// pollEvery is how often a job that waits is stepped again.
const pollEvery = 50 * time.Millisecond

// Fold is what a Salvager asks of the fold.
type Fold interface {
	Progress() fold.Progress
	Expiry(taken vclock.Stamp) vclock.Stamp
	Salvaged(*batch.Stranded) (bool, error)
}

// Options is what a Salvager works with.
type Options struct {
	Self    vclock.Origin
	Journal *journal.Journal
	Fold    Fold
	// Republish hands drafts to the journal's writer. result may be called once done is closed.
	Republish func([]batch.Draft) (done <-chan struct{}, result func() (vclock.Dot, error))
	// Old holds the folders, in FS, of the journals from before a rejoin, oldest first. Discard deletes one.
	FS      disk.FS
	Old     []string
	Discard func(folder string) error
	Clock   clock.Clock
	Alarms  *alarm.Board
}

// Salvager is stepped or run by one goroutine. Holds and Status may be called from any.
type Salvager struct {
	opts   Options
	audit  audit
	status atomic.Pointer[wire.Stranded]

	// job reads remains, which is the first journal of opts.Old. If that is nil, it reads the batches past cuts.
	job     *job
	remains *journal.Remains
	cuts    batch.Cuts
}

// New returns a salvager. It reads nothing yet.
func New(opts Options) *Salvager {
	s := &Salvager{opts: opts}
	s.audit.opts = &s.opts
	s.updateStatus()
	return s
}

// Run salvages until ctx ends or the disk fails. It may be called again.
func (s *Salvager) Run(ctx context.Context) error {
	defer func() {
		s.job = nil // another node may write until the next Run
		s.updateStatus()
	}()
	for ctx.Err() == nil {
		worked, err := s.Step()
		if err != nil {
			return err
		} else if worked {
			continue
		}
		var answered <-chan struct{}
		wait := time.Second
		if s.job != nil {
			answered, wait = s.job.done, pollEvery
		}
		select {
		case <-answered:
		case <-s.opts.Clock.After(wait):
		case <-ctx.Done():
		}
	}
	return nil
}

// Step does a bounded piece of work, if there is any, and never waits. An error is fatal.
func (s *Salvager) Step() (worked bool, err error) {
	switch {
	case s.job == nil:
		err = s.begin()
		worked = s.job != nil
	case s.remains == nil && s.job.done == nil && !slices.Equal(s.cuts, s.opts.Journal.Cuts()):
		s.job = nil // it began with other cuts
		worked = true
	case s.job.finished():
		worked, err = true, s.end()
	default:
		worked, err = s.job.step()
	}
	// Void batches are trimmed only once they have settled again, perhaps through another region.
	if errors.Is(err, journal.ErrTrimmed) {
		s.job = nil
		worked, err = true, nil
	}
	s.updateStatus()
	if err != nil {
		return false, fmt.Errorf("publish stranded events again: %w", err)
	}
	return worked, nil
}

func (s *Salvager) begin() error {
	j := s.opts.Journal
	s.remains = nil
	if len(s.opts.Old) == 0 {
		open, err := s.audit.check()
		s.cuts = j.Cuts()
		if open && err == nil {
			s.job = newJob(history{opts: &s.opts}, readVoided(j), readVoided(j))
		}
		return err
	}
	// An old journal is read three times, each time skipping the segments that the mesh has. A later
	// batch can confirm an earlier one, so the survey must end before anything is counted, and the
	// count is whole before anything is published. Merging them would keep every batch in memory.
	h, err := survey(&s.opts, s.opts.Old[0])
	if err != nil {
		return err
	}
	count, err := journal.ReadRemains(s.opts.FS, s.opts.Old[0], h.hasAll)
	if err != nil {
		return err
	}
	s.remains, err = journal.ReadRemains(s.opts.FS, s.opts.Old[0], h.hasAll)
	if err == nil {
		s.job = newJob(h, count, s.remains)
	}
	return err
}

func (s *Salvager) end() error {
	s.job = nil
	if s.remains == nil {
		_, err := s.audit.check()
		return err
	}
	folder := s.opts.Old[0]
	s.opts.Old = s.opts.Old[1:]
	if s.remains.Damage == nil {
		return s.opts.Discard(folder)
	}
	s.opts.Alarms.Set(alarm.StrandedDamaged, folder, fmt.Sprintf(
		"from before a rejoin, %v; what could be read has been published again, and the files are kept; mend them from a copy, or delete %s, and restart", s.remains.Damage, folder))
	return nil
}

func (s *Salvager) updateStatus() {
	switch {
	case s.job != nil:
		s.status.Store(new(s.job.progress))
	case len(s.opts.Old) > 0:
		s.status.Store(&wire.Stranded{})
	default:
		s.status.Store(nil)
	}
}

// Status returns nil once all that was stranded has settled.
func (s *Salvager) Status() *wire.Stranded {
	if status := s.status.Load(); status != nil || !s.audit.open() {
		return status
	}
	return &wire.Stranded{}
}

// Holds reports whether the journal must not be trimmed, for the sake of void batches.
// It needs no Step, so it also serves a node that does not write.
func (s *Salvager) Holds() (bool, error) { return s.audit.check() }
