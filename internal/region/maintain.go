package region

import (
	"context"
	"fmt"
	"strings"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/base/clock"
	"replicator/internal/fold"
	"replicator/vclock"
)

const (
	maintainEvery = time.Second
	// stalledAfter is how long log time may stand still before that is an alarm.
	stalledAfter = 5 * time.Second
	// twinsDifferAlarm is how long, in log time, twins that differ stay on the board.
	twinsDifferAlarm = time.Hour
	// segmentsPerRetention bounds how far past retention a quiet journal keeps events.
	segmentsPerRetention = 8

	scrubBytesPerSecond = 32 << 20
	scrubEvery          = 24 * time.Hour
)

// upkeep is when the region was last maintained, and since when log time had stood still then.
type upkeep struct {
	at, movedAt time.Duration
	logTime     vclock.Stamp
}

func (r *Region) maintain(ctx context.Context) (err error) {
	for err == nil {
		err = clock.Sleep(ctx, r.seams.Clock, maintainEvery)
		if err == nil {
			err = r.maintainIfDue()
		}
	}
	return err
}

// maintainIfDue trims what has expired, and raises the alarms that come from the fold.
func (r *Region) maintainIfDue() error {
	u, now := &r.upkeep, r.seams.Clock.Elapsed()
	if now-u.at < maintainEvery {
		return nil
	}
	progress := r.fold.Progress()
	u.at = now
	if progress.LogTime() != u.logTime {
		u.logTime, u.movedAt = progress.LogTime(), now
	}
	r.alarmOnFold(progress, now-u.movedAt >= stalledAfter)
	return r.trim()
}

func (r *Region) alarmOnFold(p fold.Progress, stalled bool) {
	detail := ""
	if stalled {
		detail = "nothing is settling in " + r.dir.Self.Region
		if waiting := r.waitingFor(); len(waiting) > 0 {
			detail += ": it waits for " + strings.Join(waiting, ", ")
		}
	}
	r.alarms.Set(alarm.NotSettling, "", detail)

	detail = ""
	if err := r.checkMember(); err != nil {
		detail = err.Error()
	}
	r.alarms.Set(alarm.Removed, "", detail)

	detail = ""
	if u := p.Mismatch; u.Count > 0 && p.LogTime() < u.Stamp.Add(twinsDifferAlarm) {
		detail = fmt.Sprintf("%s (%d such twins in all)", u.Detail, u.Count)
	}
	r.alarms.Set(alarm.TwinsDiffer, "", detail)
}

// trim goes by the checkpoint, never by the running fold, so that a restart
// finds all that it must read again.
func (r *Region) trim() error {
	saved := r.fold.Checkpointed()
	if err := r.consumers.Maintain(saved.Heads.Stamp()); err != nil {
		return err
	}
	covered, held := saved.Heads.Clock().Meet(r.sagas.Checkpointed()), r.journal.Heads()
	for _, member := range saved.Roster.Members {
		covered = covered.Meet(held.OfMember(member).Clock())
	}
	covered, err := r.bridge.Release(covered)
	if err != nil {
		return err
	}
	// A batch that becomes void after this was unsettled, and so lies above the horizon.
	salvaging, err := r.salvage.Holds()
	if err != nil {
		return err
	}
	done := func(end vclock.Clock) bool { return !salvaging && covered.Covers(end) && r.dir.Index.Release(end) }
	r.journal.RollBefore(saved.LogTime().Add(-saved.Rules.Retention / segmentsPerRetention))
	if err := r.journal.Trim(min(saved.Needed(), r.replays.Needed()), done); err != nil {
		return err
	}

	// Feeds need the notes on twins for as long as the journal has the events.
	identities := saved.Expired()
	twins, trimmed := identities, r.journal.Trimmed()
	for _, t := range saved.Roster.Tenures {
		// A member's batches are all stamped after its admission, and a removed one has a last.
		if gone := trimmed.OfMember(t.Member); t.Until == 0 || gone.Seq < held.OfMember(t.Member).Seq {
			twins = min(twins, max(gone.Stamp, t.From))
		}
	}
	r.dir.Index.Expire(identities, twins)
	if twins > 0 {
		r.fold.ForgetTwins(twins)
	}
	return nil
}

// scrub reads the whole journal, slowly, after each start and once a day, so
// that damage is found while the peers still hold sound copies.
func (r *Region) scrub(ctx context.Context) error {
	for {
		err := r.journal.Scrub(func(bytes int) error {
			return clock.Sleep(ctx, r.seams.Clock, time.Second*time.Duration(bytes)/scrubBytesPerSecond)
		})
		if err != nil {
			return err
		}
		if err := clock.Sleep(ctx, r.seams.Clock, scrubEvery); err != nil {
			return err
		}
	}
}
