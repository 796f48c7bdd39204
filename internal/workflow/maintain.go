package workflow

import (
	"fmt"
	"slices"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/fold"
	"replicator/internal/workflow/tracks"
	"replicator/vclock"
)

const (
	checkpointBytes = 8 << 20
	checkpointEvery = 5 * time.Second
	expireAtOnce    = 1 << 16
)

type checkpoints struct {
	// durable is the position of the latest checkpoint known to be on disk, and last that of the latest begun.
	durable, last vclock.Clock
	// number is the store's name for last, and at is when it was made.
	number uint64
	at     time.Duration
	// stuck is the count that the alarm shows.
	stuck int
}

// expired reports whether an instance had been finished for so long, by the given
// stamp, that neither its events nor their ids are kept.
func expired(p fold.Progress, in *instance, now vclock.Stamp) bool {
	return in.Finished() && len(in.unreported) == 0 && in.Leader().Last().Stamp.Add(keptFor(p)) < now
}

// keptFor returns how long a finished instance is kept.
func keptFor(p fold.Progress) time.Duration { return max(p.Rules.Retention, p.Rules.DedupWindow) }

// maintain updates the alarm and, when a checkpoint is due, deletes what has expired and makes one.
func (d *Driver) maintain() error {
	d.alarmOnStuck()
	p := d.opts.Progress()
	due := d.opts.Clock.Elapsed()-d.saves.at >= min(checkpointEvery, p.Rules.Retention/4)
	if !due && d.store.Dirty() < checkpointBytes {
		return nil
	}
	// An away member may still have something to say of an instance.
	floor := p.Floor()
	for _, ref := range d.dequeue(finishedKeys, floor.Add(-keptFor(p)), expireAtOnce) {
		in := d.load(ref)
		switch {
		case in == nil:
		case expired(p, in, floor), !in.started() && d.passedOver(p, ref.Saga, in):
			d.replace(ref, in)
		case !in.started():
			d.enqueue(finishedKeys, p.LogTime(), ref)
		}
	}
	d.expireEarly(floor.Add(-keptFor(p)))
	d.checkpoint()
	return d.failure()
}

// checkpoint starts to save the store. The instances that are ready or being sent are
// known only in memory, so each first gets a timer that is due at once.
func (d *Driver) checkpoint() {
	if d.failure() != nil {
		return
	}
	for ref := range d.ready {
		d.enqueue(timerKeys, 0, ref)
	}
	for _, p := range d.sending {
		for _, ref := range p.refs {
			d.enqueue(timerKeys, 0, ref)
		}
	}
	d.putMeta()
	number := d.store.Checkpoint()
	d.saves = checkpoints{d.checkpointed(), d.position, number, d.opts.Clock.Elapsed(), d.saves.stuck}
}

func (d *Driver) checkpointed() vclock.Clock {
	if d.store.Durable() >= d.saves.number {
		return d.saves.last
	}
	return d.saves.durable
}

// Checkpointed returns the position of the last durable checkpoint. The driver never reads before it again.
func (d *Driver) Checkpointed() vclock.Clock {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.checkpointed()
}

// Save makes the state durable as it stands.
func (d *Driver) Save() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.checkpoint()
	if d.failure() != nil {
		return d.failure()
	}
	return d.store.Sync()
}

func (d *Driver) alarmOnStuck() {
	if d.stuck == 0 && d.saves.stuck == 0 {
		return
	}
	d.saves.stuck = d.stuck
	detail := ""
	d.store.Scan([]byte{stuckKeys}, []byte{stuckKeys + 1}, func(key, _ []byte) bool {
		ref := readRef(key[1:])
		detail = fmt.Sprintf("saga %s %q is stuck (%d in all); see `sagas list --state stuck`, mend the cause, and use `sagas retry`", ref.Saga, ref.ID, d.stuck)
		return false
	})
	d.opts.Alarms.Set(alarm.SagaStuck, "", detail)
}

// passedOver reports whether nobody will ever begin an instance: its rule is gone, and the
// regions that could drive it have written for longer than keptFor without deciding on it.
func (d *Driver) passedOver(p fold.Progress, name string, in *instance) bool {
	awaited := func(t *tracks.Track) bool {
		since := t.Start.Stamp
		for _, tenure := range p.Roster.Tenures {
			since = max(since, tenure.Until)
		}
		inForce := d.inForce[name] != nil && !d.began[name].Has(t.Start.Dot)
		return inForce || p.Heads.OfMember(p.Roster.Owner(t.Driver())).Stamp <= since.Add(keptFor(p))
	}
	return len(in.unreported) == 0 && in.lastHeard().Add(keptFor(p)) < p.Floor() && !slices.ContainsFunc(in.heard, awaited)
}
