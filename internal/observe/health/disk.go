package health

import (
	"fmt"
	"strings"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/base/units"
	"replicator/internal/fold"
	"replicator/internal/journal/ingest"
)

const (
	// namedUses is how many of the largest streams and rules an alarm names.
	namedUses = 3
	// shedShownFor is how long an early deletion stays on the board.
	shedShownFor = 10 * time.Minute
)

// Disk is a region's use of its disk, in bytes.
type Disk struct {
	// Free is what the region may still use, of which publishes leave Reserve. Used is what all its files take.
	Free, Reserve, Used, Journal int64
	// KeptBy names the hold on the oldest part of the journal, if there is one.
	KeptBy string
	Share  ingest.Allowance
}

// low is true once the region's files take three quarters of what they can have, or anything leaves less than a second reserve.
func (d Disk) low() bool {
	room := d.Free - d.Reserve
	return room < d.Reserve || 3*room < d.Used
}

// CheckDisk brings the alarms about space up to date.
func (m *Monitor) CheckDisk(d Disk) {
	f, region := m.waiter.Fold, m.waiter.Self.Region
	var low []string
	if d.low() {
		low = append(low, fmt.Sprintf("%s has %s of disk left for events", region, units.FormatSize(max(0, d.Free-d.Reserve))))
	}
	if 2*d.Share.Room < d.Share.Offer {
		backlog := fmt.Sprintf("the unsettled events of %s, with what the rules will write for them, leave %s of its share in %s",
			region, units.FormatSize(int64(d.Share.Room)), d.Share.LimitedBy)
		if waiting := m.waiter.WaitingFor(); len(waiting) > 0 {
			backlog += ", and wait for " + strings.Join(waiting, ", ")
		}
		low = append(low, backlog)
	}
	paused, stuck := f.Paused(), ""
	if len(low) > 0 || paused {
		taken := "the space is taken by " + describeUses(d, f.Uses())
		low = append(low, taken)
		if paused {
			stuck = fmt.Sprintf("%s computes nothing more until its disk has room; %s; "+
				"add disk, or apply rules without that rule, which deletes its stream and its state, or with a shorter retention", region, taken)
		}
	}
	m.alarms.Set(alarm.DiskLow, "", strings.Join(low, "; "))
	m.alarms.Set(alarm.FoldPaused, "", stuck)
	if shed := f.Shed(); shed > m.shed {
		m.shed = shed
		m.alarms.RaiseFor(shedShownFor, alarm.ResultsShed, "",
			fmt.Sprintf("%s had no room, and has deleted %d derived events early, which a change of the rules gave up", region, shed))
	}
}

func describeUses(d Disk, uses []fold.Use) string {
	var parts []string
	for _, u := range uses[:min(len(uses), namedUses)] {
		name := "the stream " + u.Stream
		if u.Rule != "" {
			name = "the state of " + u.Rule
		}
		parts = append(parts, fmt.Sprintf("%s (%s)", name, units.FormatSize(u.Bytes)))
	}
	journal := units.FormatSize(d.Journal)
	if d.KeptBy != "" {
		journal += ", whose oldest part is kept by " + d.KeptBy
	}
	return strings.Join(append(parts, "the journal ("+journal+")"), ", ")
}
