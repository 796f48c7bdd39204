package fold

import (
	"errors"
	"fmt"
	"time"

	"replicator/internal/storage/keyspace"
	"replicator/vclock"
)

// A checkpoint bounds the store's memory and the work of a restart. Nothing is
// lost without one, since the journal holds all that came after the last.
const (
	checkpointBytes = 16 << 20
	checkpointEvery = 5 * time.Second
	// retryEvery is how often a paused fold looks for room.
	retryEvery = 500 * time.Millisecond
)

type checkpoints struct {
	durable, last Progress
	// number is the store's name for last, and at is when it was made.
	number uint64
	at     time.Duration
	// limit is how many bytes make the next one due.
	limit int
	// prepared is the progress that the store was last brought level with.
	prepared *Progress
}

func (f *Fold) checkpointIfDue() error {
	p := f.progress.Load()
	if err := f.finishShedding(p); err != nil {
		return err
	}
	since := f.opts.Clock.Elapsed() - f.saves.at
	if f.Paused() && since < retryEvery {
		return nil
	}
	due := since >= min(checkpointEvery, p.Rules.Retention/4)
	// An older program looks for a switch in the checkpoint, before it touches a file.
	switched := p.Versions.InForce != f.saves.last.Versions.InForce
	if f.Paused() || switched || due && p.now > f.saves.last.now || f.opts.Store.Dirty()+f.cached() >= f.saves.limit {
		return f.checkpoint()
	}
	return nil
}

func (f *Fold) cached() (bytes int) {
	for _, j := range f.jobs {
		bytes += j.task.Cached()
	}
	return bytes
}

// checkpoint makes a checkpoint, or pauses the fold if the disk has no room for one.
func (f *Fold) checkpoint() error { return f.checkpointAt(f.progress.Load()) }

// checkpointAt is checkpoint for a progress that will not change.
func (f *Fold) checkpointAt(at *Progress) error {
	p := *at
	if err := errors.Join(f.prepare(at), f.goOnShedding(p)); err != nil {
		return err
	}
	fits, err := f.makeRoom(p)
	if err != nil {
		return err
	}
	f.paused.Store(!fits)
	if fits {
		number := f.opts.Store.Checkpoint()
		f.saves.durable, f.saves.last, f.saves.number = f.checkpointed(), p, number
	}
	f.saves.at = f.opts.Clock.Elapsed()
	return nil
}

// prepare deletes what has expired, and puts in the store all that a checkpoint must hold.
func (f *Fold) prepare(p *Progress) error {
	kept := p.Delays.Kept(p.Horizon)
	if f.Paused() && p == f.saves.prepared {
		// Writing the same again would only take memory, for as long as the pause lasts. But a sink may have moved.
		_, err := f.derived.Trim(f.opts.Sent, func(string) vclock.Stamp { return kept })
		return err
	}
	f.saves.prepared = p
	for _, kind := range f.opts.Catalog.Kinds {
		if kind.Tidy != nil {
			kind.Tidy(f.opts.Store, kept)
		}
	}
	if err := errors.Join(f.tidyJobs(*p), f.derived.Tidy(kept, f.opts.Sent)); err != nil {
		return err
	}
	f.opts.Store.Put(keyspace.Progress.Key(), p.encode())
	if p.Presence.View.Number > 0 {
		f.opts.Store.Put(keyspace.Absences.Key(), p.Absences.encode())
	}
	if len(p.Delays) > 0 {
		f.opts.Store.Put(keyspace.Delays.Key(), p.Delays.After(p.Needed()).Encode())
	}
	return nil
}

// makeRoom reports whether a checkpoint fits, after shedding if that is needed and allowed.
func (f *Fold) makeRoom(p Progress) (bool, error) {
	fits, err := f.fits()
	if fits || err != nil {
		return fits, err
	}
	if err := errors.Join(f.lookAhead(p), f.shed(p)); err != nil || f.shedding.events == 0 {
		return false, err
	}
	return f.fits()
}

func (f *Fold) tidyJobs(p Progress) error {
	covered := p.Heads.Clock()
	for _, m := range p.Roster.Members {
		covered = covered.Meet(p.Heads.OfMember(m).Clock())
	}
	for _, j := range f.jobs {
		horizon := p.Horizon
		if i := p.computation(j.rule); i >= 0 {
			horizon = p.Computing[i].from
		}
		if err := j.task.Tidy(horizon, covered); err != nil {
			return fmt.Errorf("save %s: %w", j.rule, err)
		}
	}
	return nil
}

func (f *Fold) checkpointed() Progress {
	if f.opts.Store.Durable() >= f.saves.number {
		return f.saves.last
	}
	return f.saves.durable
}

// Checkpointed returns where the fold would go on from after a crash.
func (f *Fold) Checkpointed() Progress {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.checkpointed()
}

// Save makes the state durable as it stands, or returns ErrPaused.
func (f *Fold) Save() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.failure != nil {
		return f.failure
	}
	if err := f.checkpoint(); err != nil {
		return err
	}
	if f.Paused() {
		return ErrPaused
	}
	return f.opts.Store.Sync()
}
