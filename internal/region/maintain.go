package region

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"replicator/internal/mesh/retention"
	"replicator/internal/observe/health"
	"replicator/internal/storage/disk"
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
	if err := r.trim(); err != nil {
		return err
	}
	return r.checkDisk()
}

func (r *Region) checkDisk() error {
	free, total, ofSpace := r.Dir.Space()
	used, ofFiles := r.Dir.Used()
	if err := cmp.Or(ofSpace, ofFiles); err != nil {
		return fmt.Errorf("measure the disk: %w", err)
	}
	share, _ := r.Writer.Allowance()
	r.health.CheckDisk(health.Disk{Free: free, Reserve: disk.Reserve(total), Used: used, Journal: r.Journal.Size(), KeptBy: r.keptBy, Share: share})
	return nil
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
	r.keptBy = ""
	// The dedup index is asked last, since asking makes it write out what it has in memory.
	err = r.Journal.Trim(func(stamp vclock.Stamp, end vclock.Clock) bool {
		r.keptBy = plan.KeptBy(stamp, end)
		if r.keptBy != "" {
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
