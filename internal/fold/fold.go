package fold

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"replicator/internal/base/clock"
	"replicator/internal/base/member"
	"replicator/internal/base/notify"
	"replicator/internal/base/tally"
	"replicator/internal/fold/derived"
	"replicator/internal/fold/task"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/internal/journal/identities"
	"replicator/internal/mesh/digests"
	"replicator/internal/mesh/membership"
	"replicator/internal/mesh/retention"
	"replicator/internal/mesh/settle"
	"replicator/internal/mesh/versions"
	"replicator/internal/mesh/views"
	"replicator/internal/storage/store"
	"replicator/vclock"
)

// Options is what a Fold works with.
type Options struct {
	Catalog Catalog
	// Awaited returns those of a roster's members that are not excused by fences.
	Awaited func(*membership.Roster) member.Set
	Journal *journal.Journal
	Index   *identities.Index
	Store   *store.Store
	Ledger  *digests.Ledger
	// Clock paces checkpoints and what status shows, and nothing else.
	Clock clock.Clock
	// Sent returns the position up to which sinks let a derived stream be trimmed. It may be nil.
	Sent func(stream string) (uint64, error)
	// Space measures the disk. If it is nil, the fold never pauses.
	Space func() (Space, error)
	// KeepLate has retention count from when something settled here, if that was late.
	KeepLate bool
	// Supports is this program's unless it is set.
	Supports versions.Level
}

// Fold is advanced by one goroutine, and read by any.
type Fold struct {
	opts       Options
	order      *settle.Order
	views      *views.Live
	input      input
	changed    notify.Signal
	progress   atomic.Pointer[Progress]
	waiting    atomic.Bool
	paused     atomic.Bool
	watermarks atomic.Pointer[[]Watermark]
	shownAt    time.Duration
	tally      *tally.Tally

	// mu guards the store and all below.
	mu       sync.RWMutex
	derived  *derived.Streams
	jobs     []*job
	saves    checkpoints
	shedding shedding
	// changedLate is what late events have changed in this step.
	changedLate task.LateChanges
	// failure has left a step half done.
	failure error
}

// New returns a fold that goes on from the checkpoint that Load returned.
func New(opts Options, from Progress) (_ *Fold, err error) {
	f := &Fold{opts: opts, order: settle.NewOrder(opts.Journal, from.Heads.Clock(), "", nil)}
	f.views = views.NewLive(opts.Journal, f.foldedViews)
	f.progress.Store(&from)
	f.saves.durable, f.saves.last, f.saves.limit = from, from, leastCheckpoint
	if opts.Space == nil {
		f.saves.limit = checkpointBytes
	}
	opts.Ledger.Record(from.Events)
	f.derived, err = derived.Load(opts.Store, opts.Ledger)
	if err != nil {
		return nil, err
	}
	f.jobs, err = f.jobsFor(from.Rules.Rules, &from)
	if err == nil {
		err = f.finishBatch(&from)
	}
	if err != nil {
		return nil, err
	}
	if j, due := f.nextDue(&from); j == nil || due > from.now {
		from.Done = from.Heads
	}
	f.showWatermarks()
	return f, nil
}

// Progress returns where the fold stands.
func (f *Fold) Progress() Progress { return *f.progress.Load() }

// Changed returns a channel that is closed when the fold next advances.
func (f *Fold) Changed() <-chan struct{} { return f.changed.Next() }

// Waiting reports whether the fold has applied all that has settled.
func (f *Fold) Waiting() bool { return f.waiting.Load() }

// Step does the next thing that is due before the next settled batch, or else applies that batch.
// A batch has settled once every present member has shown that it holds it. Run calls Step whenever the
// journal grows. An error is fatal.
func (f *Fold) Step() (worked bool, err error) {
	members := f.Members()
	held, err := f.views.Read()
	if err != nil {
		return false, err
	}
	next, settled, err := f.order.Next(held, members)
	if err != nil {
		return false, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	defer func() { f.failure = cmp.Or(f.failure, err) }()
	if f.Paused() {
		if err := f.checkpointIfDue(); err != nil || f.Paused() && !f.mayRunAhead() {
			return false, err
		}
	}
	p := f.Progress()
	reach := p.now
	if settled {
		reach = next.LogTime
	}
	switch j, due := f.nextDue(&p); {
	case j != nil && due <= reach:
		f.advance(&p, due)
		if err := f.fire(&p, j, due); err != nil {
			return false, fmt.Errorf("compute %s: %w", j.rule, err)
		}
		f.noteDelay(&p, held.Heads)
	case settled:
		if err := f.apply(&p, next); err != nil {
			return false, fmt.Errorf("fold batch %d of %s: %w", next.First, next.Origin, err)
		}
		f.order.Pop(next)
		if next.Kind != batch.Tick {
			f.noteDelay(&p, held.Heads)
		}
	default:
		wasWaiting := f.waiting.Swap(true)
		if !wasWaiting {
			f.showWatermarks()
		}
		return false, f.checkpointIfDue()
	}
	if err := f.opts.Store.Err(); err != nil {
		return false, err
	}
	if j, due := f.nextDue(&p); j == nil || due > p.now {
		p.Done = p.Heads
	}
	f.countChanged(&p)
	f.waiting.Store(false)
	f.progress.Store(&p)
	if f.opts.Clock.Elapsed()-f.shownAt >= showEvery {
		f.showWatermarks()
	}
	f.changed.Fire()
	return true, f.checkpointIfDue()
}

func (f *Fold) advance(p *Progress, to vclock.Stamp) {
	p.now = max(p.now, to)
	p.Horizon = max(p.Horizon, p.HeardUntil().Add(-p.Rules.Retention))
	f.derived.Now, f.derived.Kept = p.now, p.Needed()
	f.derived.Semantics = p.Versions.InForce.Semantics
}

// noteDelay notes if a step came late. The latest stamp that the region holds stands for its own time.
func (f *Fold) noteDelay(p *Progress, held batch.Heads) {
	if f.opts.KeepLate && retention.IsDelayed(p.now, held.Stamp()) {
		p.Delays = p.Delays.After(p.Needed()).With(p.now, held.Stamp(), p.Rules.Retention)
	}
}

// apply applies one settled batch.
func (f *Fold) apply(p *Progress, b settle.Entry) error {
	tx := Tx{Progress: p, At: b.LogTime, State: f.opts.Store, Derived: f.derived, Supports: f.opts.Supports.OrSupported(), fold: f}
	if len(p.Heads) == 0 {
		if err := f.opts.Catalog.Found(tx, f.opts.Journal); err != nil {
			return err
		}
	}
	f.advance(p, b.LogTime)
	p.Heads = p.Heads.With(b.Batch)
	if b.Kind == batch.Tick {
		return nil
	}
	if err := tx.enterView(b); err != nil {
		return err
	}
	if b.Late {
		f.noteLate(p, b)
	}
	if b.Kind == batch.Events {
		return f.applyEvents(p, b)
	}
	if applyRecord := f.opts.Catalog.Topics[b.Stream]; applyRecord != nil {
		return applyRecord(tx, b.Batch)
	}
	if f.opts.Catalog.tasksRead(b.Stream) {
		return f.dispatch(p, b, nil, "")
	}
	return fmt.Errorf("this program does not know the control record %q; run a newer replicator", b.Stream)
}

// applyEvents drops the events that have counted before, adds the rest to the digest, and gives them to the rules.
func (f *Fold) applyEvents(p *Progress, b settle.Entry) error {
	noteFirst(f.opts.Store, b)
	dropped, err := f.dropRepeats(p, b)
	if err != nil {
		return err
	}
	if taken := b.Count - dropped.Len(); taken > 0 {
		p.Events = p.Events.Next(uint64(taken), b.Hash[:], dropped)
		f.opts.Ledger.RecordAt(p.Events, b.LogTime)
	}
	if b.Late {
		p.countLate(b.Batch, b.Count-dropped.Len())
	}
	f.count(b.Batch, dropped.Len())
	return f.dispatch(p, b, dropped, "")
}

// dropRepeats returns the events of b that do not count: twins of earlier ones, or all of a
// stranded batch that another region has published again before.
func (f *Fold) dropRepeats(p *Progress, b settle.Entry) (batch.Set, error) {
	if b.Stranded != nil {
		isNew := f.takeStranded(b.Stranded)
		if !isNew {
			return f.dropAll(b.Batch), nil
		}
	}
	return f.dropTwins(p, b)
}

// give calls Take. The task of a window rule is a windows.Task, that of a join a joins.Task, and so on.
func (f *Fold) give(t task.Task, b settle.Entry, dropped batch.Set, horizon vclock.Stamp) error {
	in, err := f.input.of(b, dropped, horizon)
	if err != nil {
		return err
	}
	return t.Take(in)
}

// nextDue returns the job that has something to do soonest in log time, or nil.
func (f *Fold) nextDue(p *Progress) (next *job, at vclock.Stamp) {
	for _, j := range f.jobs {
		due, pending := j.task.Due()
		if i := p.computation(j.rule); i >= 0 {
			due, pending = p.Computing[i].due, true
		}
		if pending && (next == nil || due < at) {
			next, at = j, due
		}
	}
	return next, at
}

// fire has a task do what is due, such as closing windows. One that is reading history reads its next slice.
func (f *Fold) fire(p *Progress, j *job, due vclock.Stamp) error {
	i := p.computation(j.rule)
	if i < 0 {
		return j.task.Fire(due)
	}
	p.Computing = slices.Clone(p.Computing)
	p.Computing[i].due = p.now.Add(sliceEvery)
	return f.readHistory(p, j, sliceEvents)
}
