package workflow

import (
	"fmt"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/fold"
	"replicator/vclock"
)

const (
	checkpointBytes = 8 << 20
	checkpointEvery = 5 * time.Second
	expireAtOnce    = 1 << 16
)

type checkpoints struct {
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

func keptFor(p fold.Progress) time.Duration { return max(p.Rules.Retention, p.Rules.DedupWindow) }

func (d *Driver) maintain() error {
	d.alarmOnStuck()
	p := d.opts.Progress()
	due := d.opts.Clock.Elapsed()-d.saves.at >= min(checkpointEvery, p.Rules.Retention/4)
	if !due && d.store.Dirty() < checkpointBytes {
		return nil
	}
	for _, ref := range d.dequeue(finishedKeys, p.LogTime().Add(-keptFor(p)), expireAtOnce) {
		if in := d.load(ref); in != nil && expired(p, in, p.LogTime()) {
			d.replace(ref, in)
		} else if in != nil && !in.started() {
			if d.passedOver(p, ref.Saga, in) {
				d.replace(ref, in)
			} else {
				d.enqueue(finishedKeys, p.LogTime(), ref)
			}
		}
	}
	d.expireEarly(p.LogTime().Add(-keptFor(p)))
	d.checkpoint()
	return d.failure()
}

// checkpoint turns what is ready or being sent into timers as well, so that it survives.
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

// Checkpointed covers what the driver will never read again.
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
