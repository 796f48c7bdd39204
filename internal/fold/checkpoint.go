package fold

import (
	"errors"
	"fmt"
	"time"

	"replicator/internal/storage/keyspace"
)

// A checkpoint bounds the store's memory and the work of a restart. Nothing is
// lost without one, since the journal holds all that came after the last.
const (
	checkpointBytes = 16 << 20
	checkpointEvery = 5 * time.Second
)

type checkpoints struct {
	durable, last Progress
	// number is the store's name for last, and at is when it was made.
	number uint64
	at     time.Duration
}

func (f *Fold) checkpointIfDue() error {
	p := f.progress.Load()
	due := f.opts.Clock.Elapsed()-f.saves.at >= min(checkpointEvery, p.Rules.Retention/4)
	// An older program looks for a switch in the checkpoint, before it touches a file.
	switched := p.Versions.InForce != f.saves.last.Versions.InForce
	if switched || due && p.now > f.saves.last.now || f.opts.Store.Dirty()+f.cached() >= checkpointBytes {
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

func (f *Fold) checkpoint() error {
	p := f.Progress()
	for _, kind := range f.opts.Catalog.Kinds {
		if kind.Tidy != nil {
			kind.Tidy(f.opts.Store, p.Horizon)
		}
	}
	if err := errors.Join(f.tidyJobs(p), f.derived.Tidy(p.Horizon, f.opts.Sent)); err != nil {
		return err
	}
	f.opts.Store.Put(keyspace.Progress.Key(), p.encode())
	number := f.opts.Store.Checkpoint()
	f.saves = checkpoints{f.checkpointed(), p, number, f.opts.Clock.Elapsed()}
	return nil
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

// Save makes the state durable as it stands.
func (f *Fold) Save() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.failure != nil {
		return f.failure
	}
	if err := f.checkpoint(); err != nil {
		return err
	}
	return f.opts.Store.Sync()
}
