package region

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/base/member"
	"replicator/internal/datadir"
	"replicator/internal/fold"
	"replicator/internal/mesh/membership"
)

// rebuildTrial is how long a rebuild stays on the board. More damage within it stops
// the node, since a disk that spoils what has just been written would never let it finish.
const rebuildTrial = 10 * time.Minute

// rebuild is the state of a region that has lost a bbolt file.
type rebuild struct {
	// folding is set only within Open.
	folding bool
	// trialEnds is zero if nothing was rebuilt.
	trialEnds time.Duration
}

func (r *Region) awaitedByFold(roster *membership.Roster) member.Set {
	if r.rebuild.folding {
		return r.membership.AwaitedInRebuild(roster)
	}
	return r.membership.Awaited(roster)
}

// refold brings a fold that has lost its state up to date before any request or peer
// can meet it, since its members and rules would be those of long ago.
func (r *Region) refold() error {
	if len(r.Dir.Rebuilding) == 0 {
		return nil
	}
	files := strings.Join(r.Dir.Rebuilding, ", ")
	r.log.Warn("rebuilding damaged or missing state from the journal", "files", files, "journal_bytes", r.Journal.Size())
	r.rebuild.folding = true
	for worked := true; worked; {
		var err error
		worked, err = r.Fold.Step()
		if err == nil {
			_, err = r.Dir.State.Step()
		}
		if err != nil {
			return fmt.Errorf("rebuild %s: %w", files, err)
		}
	}
	r.rebuild = rebuild{trialEnds: r.Clock.Elapsed() + rebuildTrial}
	err := r.Fold.Save()
	if errors.Is(err, fold.ErrPaused) && r.membership.Folded(r.Fold.Progress().Heads) {
		// It knows today's members, so it can serve, and be mended, like any paused fold. The next start rebuilds again.
		r.log.Warn("the rebuild has paused for lack of room", "files", files)
		return nil
	}
	if err != nil {
		return fmt.Errorf("rebuild %s: %w", files, err)
	}
	r.Alarms.RaiseFor(rebuildTrial, alarm.StateRebuilt, "", fmt.Sprintf("%s found %s damaged or missing, and has rebuilt that from its journal; check the disk", r.Self.Region, files))
	return r.Dir.Rebuilt()
}

// afterFailure returns what Run ends with.
func (r *Region) afterFailure(cause error) error {
	err := setAside(r.Dir, cause, r.log)
	if errors.Is(err, ErrReopen) && !errors.Is(cause, ErrReopen) && r.Clock.Elapsed() < r.rebuild.trialEnds {
		return fmt.Errorf("state is damaged again just after it was rebuilt, so replace the disk; the next start rebuilds it once more: %w", cause)
	}
	return err
}

// setAside adds ErrReopen to a failure that came of damage to a bbolt file.
func setAside(dir *datadir.Dir, cause error, log *slog.Logger) error {
	damaged, err := dir.SetAside(cause)
	if err != nil {
		return errors.Join(cause, err)
	}
	if !damaged {
		return cause
	}
	log.Error("damaged state has been set aside", "error", cause)
	return fmt.Errorf("%w: %w", ErrReopen, cause)
}
