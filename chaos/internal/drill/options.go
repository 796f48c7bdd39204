package drill

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"replicator/internal/base/units"
)

// The limits of Options.
const (
	maxFor     = time.Hour
	maxBacklog = 100_000_000
	minLimit   = 128 << 10
)

// Options has the fields of chaos.DrillOptions, which documents them and is converted to it.
type Options struct {
	Name, Executable, Dir string
	Seed                  uint64
	For                   time.Duration
	Progress              func(line string)
	Kills, Backlog        int
	Limit, NewLimit       int64
	Compare, Views        bool
}

// Check says what is wrong with the options, in terms of the command's flags.
func (o Options) Check() error {
	if _, err := find(o.Name); err != nil {
		return err
	}
	switch {
	case o.Executable == "":
		return errors.New("no Executable is given; name the replicator binary to test")
	case o.For < 0:
		return fmt.Errorf("--for is %s; it cannot be negative", units.FormatDuration(o.For))
	case o.Name != storm.Name && (o.NewLimit != 0 || o.Compare || o.Views):
		return fmt.Errorf("--new-limit, --compare and --views are for %s only", storm.Name)
	case o.Name != storm.Name && o.Name != regionAway.Name && (o.Backlog != 0 || o.Limit != 0):
		return fmt.Errorf("--backlog and --limit are for %s and %s only", storm.Name, regionAway.Name)
	case o.Kills != 0 && o.Name != leaderKill.Name:
		return fmt.Errorf("--kills is for %s only", leaderKill.Name)
	case o.Kills < 0 || o.Kills > maxKills:
		return fmt.Errorf("--kills is %d; it must be from 1 to %d", o.Kills, maxKills)
	case o.For > maxFor:
		return fmt.Errorf("--for is %s; it can be at most %s, since the drill remembers every event", units.FormatDuration(o.For), units.FormatDuration(maxFor))
	case o.Backlog < 0 || o.Backlog > maxBacklog:
		return fmt.Errorf("--backlog is %d; it must be from 1 to %d", o.Backlog, maxBacklog)
	case min(cmp.Or(o.Limit, minLimit), cmp.Or(o.NewLimit, minLimit)) < minLimit:
		return fmt.Errorf("--limit and --new-limit must be at least %s, or the link barely outruns the new events", units.FormatSize(minLimit))
	}
	return nil
}
