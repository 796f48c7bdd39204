// Package provisional indexes the unsettled batches of a journal by rule and key, so
// that a provisional read stays quick however many there are. It spills to disk,
// and can be thrown away at any time.
package provisional

import (
	"context"
	"errors"
	"sync"
	"time"

	"replicator/internal/base/clock"
	"replicator/internal/fold"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/internal/storage/store"
	"replicator/vclock"
)

// Most events settle before anyone asks about them, and indexing them would be
// wasted. So an overlay is kept up only while it is being read, or while a
// backlog waits for a member. A read indexes whatever is still missing.
const (
	keepWarm     = 10 * time.Second
	largeBacklog = 100_000
	stalledAfter = 100 * time.Millisecond
	// restFor keeps an overlay that nobody needs from waking at every commit.
	restFor = stalledAfter / 2
)

// Indexer decides what an overlay holds. It is called with the overlay's lock.
type Indexer interface {
	// Index puts what an unsettled batch says into the table.
	Index(p fold.Progress, b *batch.Batch) error
	// Superseded names indexed events of which a twin has since arrived that is earlier, or has settled.
	Superseded(p fold.Progress, events []vclock.Place) error
	// Skipped says that events have settled without being indexed, or that the table was emptied.
	Skipped()
}

// Overlay is safe for concurrent use. Its Table is used within Indexer's methods and Locked.
type Overlay struct {
	Table
	journal *journal.Journal
	fold    *fold.Fold
	clock   clock.Clock
	indexer Indexer

	mu sync.Mutex
	// version is that of the rules which the table reflects, and semantics is how it read them.
	version, semantics uint64
	cuts               batch.Cuts
	reader             *journal.Reader
	indexed            vclock.Clock
	// folded is where the fold stood when it was last followed.
	folded vclock.Clock
	// readUntil is the time until which the last read keeps the overlay up to date.
	readUntil time.Duration
	// logTime is the fold's log time when last seen, and movedAt is when it last advanced or had nothing to wait for.
	logTime vclock.Stamp
	movedAt time.Duration
}

// New returns an overlay in an empty store.
func New(j *journal.Journal, f *fold.Fold, scratch *store.Store, c clock.Clock, indexer Indexer) *Overlay {
	return &Overlay{Table: Table{store: scratch}, journal: j, fold: f, clock: c, indexer: indexer}
}

// Indexed returns a clock that covers the indexed batches, and those that settled before they could be indexed.
func (o *Overlay) Indexed() vclock.Clock { return o.indexed }

// Locked calls read while nothing else uses the overlay.
func (o *Overlay) Locked(read func() error) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.readUntil = o.clock.Elapsed() + keepWarm
	return errors.Join(read(), o.store.Err())
}

// WithFold calls read through view, once the table has every batch that was in the
// journal at the call and is still unsettled. Call it within Locked.
func (o *Overlay) WithFold(view func(func(fold.View) error) error, read func(fold.View) error) error {
	for stale := true; stale; {
		for held, more := o.journal.Heads().Clock(), true; more; {
			var err error
			more, err = o.indexNext(held)
			if err != nil {
				return err
			}
		}
		err := view(func(v fold.View) error {
			overtaken, err := o.overtaken(v.Progress)
			stale = !o.reflects(v.Progress) || o.lacksWork(v.Heads) || len(overtaken) > 0
			if stale || err != nil {
				return err
			}
			return read(v)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Run keeps the overlay ready for reads until ctx ends.
func (o *Overlay) Run(ctx context.Context) error {
	for ctx.Err() == nil {
		grown := o.journal.Changed()
		if !o.wanted() {
			_ = clock.Sleep(ctx, o.clock, restFor) // the loop sees the end of ctx
		} else if err := o.index(ctx); err != nil {
			return err
		}
		select {
		case <-grown:
		case <-ctx.Done():
		}
	}
	return nil
}

// CatchUp is one round of Run. It drops what has settled and, if the overlay is
// wanted, indexes what the journal holds.
func (o *Overlay) CatchUp(ctx context.Context) error {
	if !o.wanted() {
		return nil
	}
	return o.index(ctx)
}

func (o *Overlay) index(ctx context.Context) (err error) {
	for held, more := o.journal.Heads().Clock(), true; more && err == nil && ctx.Err() == nil; {
		o.mu.Lock()
		more, err = o.indexNext(held)
		o.mu.Unlock()
	}
	if errors.Is(err, errNoRoom) {
		return nil // a read reports it
	}
	return err
}

// wanted drops what has settled, and reports whether the overlay should be kept up to date.
func (o *Overlay) wanted() bool {
	p, now := o.fold.Progress(), o.clock.Elapsed()
	settled, _ := p.Heads.Totals()
	held, _ := o.journal.Heads().Totals()
	o.mu.Lock()
	defer o.mu.Unlock()
	o.forget(p.Heads)
	if p.LogTime() != o.logTime || held == settled {
		o.logTime, o.movedAt = p.LogTime(), now
	}
	backlog := held > settled+largeBacklog || now-o.movedAt > stalledAfter
	return now < o.readUntil || backlog && o.fold.Waiting() && p.Rules.Version > 0
}
