package region

import (
	"context"
	"time"

	"replicator/internal/mesh/retention"
	"replicator/vclock"
)

const maintainEvery = time.Second

// maintainIfDue brings the alarms up to date, and deletes what has expired.
func (r *Region) maintainIfDue(context.Context) error {
	now := r.Clock.Elapsed()
	if now-r.maintainedAt < maintainEvery {
		return nil
	}
	r.maintainedAt = now
	r.health.Check()
	return r.trim()
}

// trim tells the retention policy what the parts hold, and deletes what it allows.
func (r *Region) trim() error {
	saved, held := r.Fold.Checkpointed().Retention(), r.Journal.Heads()
	if err := r.Feeds.Consumers.Maintain(saved.Folded.Stamp()); err != nil {
		return err
	}
	holds, err := r.holds(held.Clock())
	if err != nil {
		return err
	}
	plan := retention.For(saved, held, holds...)
	r.Journal.RollBefore(plan.RollBefore)
	// The dedup index is asked last, since asking makes it write out what it has in memory.
	err = r.Journal.Trim(func(stamp vclock.Stamp, end vclock.Clock) bool {
		if plan.KeptBy(stamp, end) != "" {
			return false
		}
		return r.Dir.Index.PrepareTrim(end)
	})
	if err != nil {
		return err
	}
	twins := retention.TwinsBefore(saved, held, r.Journal.Trimmed())
	r.Dir.Index.Expire(saved.Expired, twins)
	if twins > 0 {
		r.Fold.ForgetTwins(twins)
	}
	return nil
}

func (r *Region) holds(held vclock.Clock) ([]retention.Hold, error) {
	sent, err := r.Bridge.SentWithin(held)
	if err != nil {
		return nil, err
	}
	// A batch that becomes void after this was unsettled, and so lies above the horizon.
	salvaging, err := r.Salvage.Holds()
	if err != nil {
		return nil, err
	}
	holds := []retention.Hold{
		retention.Beyond("the sagas' checkpoint", r.Workflow.Checkpointed()),
		retention.Beyond("a sink", sent),
		retention.Since("a replay", r.Replays.Needed()),
	}
	if salvaging {
		holds = append(holds, retention.Since("salvage", 0))
	}
	return holds, nil
}
