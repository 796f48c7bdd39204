package workflow

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/base/clock"
	"replicator/internal/base/member"
	"replicator/internal/base/tally"
	"replicator/internal/event"
	"replicator/internal/fold"
	"replicator/internal/fold/provisional/keyview"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/internal/mesh/membership"
	"replicator/internal/storage/store"
	"replicator/internal/workflow/sagaevent"
	"replicator/vclock"
)

const (
	// lookEvery is how often timers and the rules are looked at.
	lookEvery = 50 * time.Millisecond
	// restFor replaces lookEvery in a region that has never had a saga.
	restFor = 250 * time.Millisecond
	// startGrace lets the answers that came while the region was down arrive before anything times out.
	startGrace = 2 * time.Second
)

// Pending returns once the events of a publish are durable.
type Pending func(context.Context) (accepted int, err error)

// Options is what a Driver works with.
type Options struct {
	Self    vclock.Origin
	Journal *journal.Journal
	// Store is the driver's own.
	Store *store.Store
	// Progress gives the rules in force and the horizon.
	Progress func() fold.Progress
	// Key reads a key, for the outcome of a claim.
	Key func(stream, key string) (keyview.State, error)
	// Publish stores events as a client's would be.
	Publish func(stream string, events []event.Event) Pending
	// Now returns the time from which the region takes its stamps.
	Now    func() time.Time
	Clock  clock.Clock
	Alarms *alarm.Board
	// Follower keeps the driver from writing until Lead is called.
	Follower bool
}

// Driver is stepped by one goroutine, and read by any.
type Driver struct {
	opts     Options
	follower atomic.Bool

	mu sync.Mutex
	table
	// startedAt is when it last took on instances whose answers may still be on their way.
	startedAt time.Duration
	// owned is the members whose instances this region drives, according to roster.
	roster   *membership.Roster
	owned    member.Set
	reader   *journal.Reader
	unpacker batch.Unpacker
	// ready holds the instances of this region that have something to do at once.
	ready map[sagaevent.Ref]struct{}
	// lookedAtKeys is the stamp before which the queue of claims has been read.
	lookedAtKeys vclock.Stamp
	// sending is what has left ready, and is not yet known to be durable.
	sending outbox
	saves   checkpoints
	tally   *tally.Tally
	// uncounted covers the decisions from before CountInto was called.
	uncounted vclock.Clock
}

// Open returns a driver that goes on from its store's checkpoint.
func Open(opts Options) (*Driver, error) {
	d := &Driver{opts: opts, startedAt: opts.Clock.Elapsed(), ready: map[sagaevent.Ref]struct{}{}}
	if err := d.open(opts.Store); err != nil {
		return nil, err
	}
	d.follower.Store(opts.Follower)
	d.saves.durable, d.saves.last = d.position, d.position
	d.reader = opts.Journal.NewReader(d.position, journal.Query{})
	return d, nil
}

// Run drives until ctx ends or something is damaged.
func (d *Driver) Run(ctx context.Context) error {
	var look <-chan time.Time
	for ctx.Err() == nil {
		grown, pause := d.opts.Journal.Changed(), lookEvery
		worked, err := d.Step(ctx)
		if err != nil {
			return err
		}
		if worked {
			continue
		}
		if !d.inUse() {
			grown, pause = nil, restFor
		}
		if look == nil {
			look = d.opts.Clock.After(pause)
		}
		select {
		case <-grown:
		case <-look:
			look = nil
		case <-ctx.Done():
		}
	}
	return nil
}

func (d *Driver) inUse() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.watched) > 0
}

// Step reads the journal to its end, and then makes the decisions and sends the
// commands that are due. It reports whether there were any. An error is fatal.
func (d *Driver) Step(ctx context.Context) (worked bool, err error) {
	// The time is taken first: an answer that is held by then is not too late.
	now := vclock.StampOf(d.opts.Now())
	d.mu.Lock()
	var out outbox
	err = d.catchUp()
	if err == nil {
		worked = d.review()
		err = d.maintain()
	}
	if err == nil {
		out, err = d.plan(now)
	}
	d.sending = out
	d.mu.Unlock()
	if err != nil || len(out) == 0 {
		return worked, err
	}
	out.send(ctx, d.opts.Publish)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.sending = nil
	return true, d.confirm(out, now)
}
