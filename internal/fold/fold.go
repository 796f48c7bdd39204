// Package fold applies settled batches, in settled order, to a region's state.
// What it computes depends on those batches alone: not on the wall clock, on the
// order of their arrival, or on where ticks and checkpoints fall. So regions
// that have settled the same batches hold the same state.
package fold

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"replicator/dedup"
	"replicator/internal/batch"
	"replicator/internal/clock"
	"replicator/internal/consumers"
	"replicator/internal/digests"
	"replicator/internal/journal"
	"replicator/internal/notify"
	"replicator/internal/settle"
	"replicator/internal/store"
)

// Options is what a Fold works with.
type Options struct {
	Members []string
	Journal *journal.Journal
	Index   *dedup.Index
	Store   *store.Store
	Ledger  *digests.Ledger
	// Clock paces checkpoints, and nothing else.
	Clock clock.Clock
	// Retention is also the dedup window. It must be the same in every region.
	Retention time.Duration
}

// Fold is advanced by one goroutine, and read by any.
type Fold struct {
	opts     Options
	order    *settle.Order
	unpacker batch.Unpacker
	saves    checkpoints
	changed  notify.Signal
	progress atomic.Pointer[Progress]

	// mu guards the store.
	mu sync.RWMutex
}

// New returns a fold that goes on from the checkpoint that Load returned.
func New(opts Options, from Progress) *Fold {
	f := &Fold{opts: opts, order: settle.NewOrder(opts.Journal, from.Heads.Clock(), "")}
	f.progress.Store(&from)
	f.saves.durable, f.saves.last = from, from
	opts.Ledger.Record(from.Events)
	return f
}

// Progress returns where the fold stands.
func (f *Fold) Progress() Progress { return *f.progress.Load() }

// Changed returns a channel that is closed when the fold next advances.
func (f *Fold) Changed() <-chan struct{} { return f.changed.Next() }

// Run folds until ctx ends or something is damaged.
func (f *Fold) Run(ctx context.Context) error {
	for ctx.Err() == nil {
		grown := f.opts.Journal.Changed()
		worked, err := f.Step()
		if err != nil {
			return err
		}
		if !worked {
			select {
			case <-grown:
			case <-ctx.Done():
			}
		}
	}
	return nil
}

// Step applies the next batch if it has settled. An error is fatal.
func (f *Fold) Step() (worked bool, err error) {
	held := f.opts.Journal.Heads()
	b, err := f.order.Peek(held.Clock())
	if err != nil {
		return false, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	defer f.checkpointIfDue(&err)
	if b == nil || !settle.Settled(b, held, f.opts.Members) {
		return false, nil
	}
	next := f.Progress()
	if err := f.apply(&next, b); err != nil {
		return false, fmt.Errorf("fold batch %d of %s: %w", b.First, b.Origin, err)
	}
	f.order.Pop(b)
	f.progress.Store(&next)
	f.changed.Fire()
	return true, nil
}

func (f *Fold) apply(p *Progress, b *batch.Batch) (err error) {
	p.Heads = p.Heads.With(b)
	p.Horizon = max(p.Horizon, b.Stamp.Add(-f.opts.Retention))
	switch {
	case b.Kind == batch.Tick:
	case b.Kind == batch.Events:
		err = f.takeEvents(p, b)
	case b.Stream == consumers.Topic:
		err = consumers.Settle(f.opts.Store, b)
	default:
		err = fmt.Errorf("this program does not know the control record %q; run a newer replicator", b.Stream)
	}
	if err != nil {
		return err
	}
	return f.opts.Store.Err()
}

func (f *Fold) takeEvents(p *Progress, b *batch.Batch) error {
	dropped, err := f.judgeTwins(p, b)
	if err != nil || dropped.Len() == b.Count {
		return err
	}
	p.Events = p.Events.Next(uint64(b.Count-dropped.Len()), b.Hash[:], dropped)
	f.opts.Ledger.Record(p.Events)
	return nil
}
