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
	r.health.CheckDisk(health.Disk{Free: free, Reserve: disk.Reserve(total), Used: used, Journal: r.Journal.Size(), KeptBy: r.OldestHold(), Share: share})
	return nil
}

// trim tells the retention policy what the parts hold, and deletes what it allows.
func (r *Region) trim() error {
	saved, held := r.Fold.Checkpointed().Retention(), r.Journal.Heads()
	if err := r.Feeds.Consumers.Maintain(saved.Floor); err != nil {
		return err
	}
	holds, err := r.holds(held.Clock())
	if err != nil {
		return err
	}
	plan := retention.For(saved, held, holds...)
	r.Journal.RollBefore(plan.RollBefore)
	oldest := retention.Usual
	if r.Journal.Pinned() {
		oldest = "a snapshot"
	}
	// The dedup index is asked last, since asking makes it write out what it has in memory.
	err = r.Journal.Trim(func(stamp vclock.Stamp, end vclock.Clock) bool {
		keptBy := plan.KeptBy(stamp, end)
		if keptBy == "" && !r.Dir.Index.PrepareTrim(end) {
			keptBy = "the dedup index's checkpoint"
		}
		oldest = cmp.Or(keptBy, oldest)
		return keptBy == ""
	})
	if err != nil {
		return err
	}
	r.oldestHold.Store(&oldest)
	twins := retention.TwinsBefore(saved, held, r.Journal.Trimmed())
	r.Dir.Index.Expire(saved.Expired, twins)
	if twins > 0 {
		r.Fold.ForgetTwins(twins)
	}
	return nil
}

// OldestHold names what keeps the oldest part of the journal. It is empty in the first second after a start.
func (r *Region) OldestHold() string {
	if name := r.oldestHold.Load(); name != nil {
		return *name
	}
	return ""
}

func (r *Region) holds(held vclock.Clock) ([]retention.Hold, error) {
	ofSinks, err := r.Bridge.Holds(held)
	if err != nil {
		return nil, err
	}
	// A batch that becomes void after this was unsettled, and so lies above the horizon.
	salvaging, err := r.Salvage.Holds()
	if err != nil {
		return nil, err
	}
	holds := append(ofSinks, retention.Since("a replay", r.Replays.Needed()), retention.Beyond("the sagas' checkpoint", r.Workflow.Checkpointed()))
	if salvaging {
		holds = append(holds, retention.Since("salvage", 0))
	}
	return holds, nil
}
