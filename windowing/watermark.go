package windowing

import (
	"errors"
	"math"
	"slices"
	"time"

	"replicator/internal/base/codec"
	"replicator/vclock"
)

// Unlimited is the Lateness of a rule that never seals a window.
const Unlimited time.Duration = -1

// Never is when a watermark is due that a lease keeps from its target.
const Never vclock.Stamp = math.MaxInt64

// leaseGrace is the age from which a lease shows that a source is down or behind. A sound one is renewed each second.
const leaseGrace = 5 * time.Second

// Timing says how long a rule waits for events.
type Timing struct {
	OutOfOrder, IdleAfter, Lateness time.Duration
}

// Sealed reports whether the watermark has reached an end plus the lateness.
func (t Timing) Sealed(end, watermark Time) bool {
	return t.Lateness != Unlimited && !watermark.Before(end.Add(t.Lateness))
}

// Watermark is the event time up to which a rule takes itself to have every
// event. It is the least of its members' marks, and never goes back.
//
// Between contributions it is a function of log time alone, so it does not
// matter when, or how often, it is looked at.
type Watermark struct {
	Timing  Timing
	reached Time
	now     vclock.Stamp
	// began is where the members' idleness is counted from, until they contribute.
	began   vclock.Stamp
	members []member
	leases  map[string]vclock.Stamp
}

type member struct {
	region string
	latest Time
	// heard is the log time of its last contribution, or zero.
	heard vclock.Stamp
}

// NewWatermark returns the watermark of a rule that takes effect at the given log time.
func NewWatermark(timing Timing, members []string, at vclock.Stamp) *Watermark {
	w := &Watermark{Timing: timing, reached: Earliest, began: at}
	for _, region := range members {
		w.members = append(w.members, member{region: region, latest: Earliest})
	}
	return w
}

// SetMembers changes the members at a log time. A new one holds the watermark
// where it is until it contributes or becomes idle.
func (w *Watermark) SetMembers(regions []string, at vclock.Stamp) {
	members := make([]member, len(regions))
	for i, region := range regions {
		members[i] = member{region: region, latest: Earliest, heard: at}
		if known := slices.IndexFunc(w.members, func(m member) bool { return m.region == region }); known >= 0 {
			members[i] = w.members[known]
		}
	}
	w.members = members
}

// SetFrontiers names the members that read a broker, each with the stamp before which
// it has read everything, or zero. Idleness takes such a member no further than that.
// Advance to the log time of the change first.
func (w *Watermark) SetFrontiers(until map[string]vclock.Stamp) { w.leases = until }

// limitOf returns the time that a member cannot pass by being idle.
func (w *Watermark) limitOf(m member) Time {
	switch until, leased := w.leases[m.region]; {
	case !leased:
		return Latest
	case until == 0:
		return m.latest
	default:
		return TimeAt(until).Max(m.latest)
	}
}

func (w *Watermark) idleFrom(m member) vclock.Stamp {
	return max(m.heard, w.began).Add(w.Timing.IdleAfter)
}

func (w *Watermark) markOf(m member, now vclock.Stamp) Time {
	if now >= w.idleFrom(m) {
		return TimeAt(now).Min(w.limitOf(m)).Add(-w.Timing.OutOfOrder)
	}
	return m.latest.Add(-w.Timing.OutOfOrder)
}

// At returns the watermark at a log time that is not before the last Advance.
// It is not Valid until every member has contributed or is idle.
func (w *Watermark) At(now vclock.Stamp) Time {
	least := Latest
	for _, m := range w.members {
		least = least.Min(w.markOf(m, now))
	}
	return least.Max(w.reached)
}

// Advance moves to a log time and returns the watermark there. A rule that reads
// history advances to times before its own, and counts idleness from the first.
func (w *Watermark) Advance(now vclock.Stamp) Time {
	w.began, w.now = min(w.began, now), max(w.now, now)
	w.reached = w.At(w.now)
	return w.reached
}

// Raise lifts the watermark to where an earlier version of its rule stood.
func (w *Watermark) Raise(to Time) { w.reached = w.reached.Max(to) }

// Contribute notes the latest event time of a member's batch, once the watermark
// has advanced to the batch's stamp. Old events keep no member from being idle.
func (w *Watermark) Contribute(region string, latest Time) {
	i := slices.IndexFunc(w.members, func(m member) bool { return m.region == region })
	if i < 0 || !w.reached.Before(latest) {
		return
	}
	m := &w.members[i]
	m.latest, m.heard = m.latest.Max(latest.Min(TimeAt(w.now))), w.now
}

// Due returns the log time at which the watermark reaches a target, if nobody contributes
// and no lease changes before.
func (w *Watermark) Due(target Time) vclock.Stamp {
	due := w.now
	if !w.reached.Before(target) {
		return due
	}
	needed := target.Add(w.Timing.OutOfOrder)
	for _, m := range w.members {
		if w.limitOf(m).Before(needed) {
			return Never
		} else if m.latest.Before(needed) {
			due = max(due, w.idleFrom(m), vclock.StampOf(needed.Std()))
		}
	}
	return due
}

// RegionWatermark is where one member stands.
type RegionWatermark struct {
	Region string
	// Time is not Valid if the member has neither contributed nor become idle.
	Time Time
	// Idle is not set for a member whose source is down or behind.
	Idle bool
}

// Regions returns each member's mark at a log time.
func (w *Watermark) Regions(now vclock.Stamp) []RegionWatermark {
	marks := make([]RegionWatermark, len(w.members))
	for i, m := range w.members {
		until, leased := w.leases[m.region]
		behind := leased && (until == 0 || now >= until.Add(leaseGrace))
		marks[i] = RegionWatermark{m.region, w.markOf(m, now), now >= w.idleFrom(m) && !behind}
	}
	return marks
}

// Append encodes all but the Timing and the leases, for DecodeWatermark.
func (w *Watermark) Append(dst []byte) []byte {
	out := codec.Writer(w.reached.Append(dst))
	out.Stamp(w.now)
	out.Stamp(w.began)
	for _, m := range w.members {
		out.Text(m.region)
		out = m.latest.Append(out)
		out.Stamp(m.heard)
	}
	return out
}

// DecodeWatermark reads what Watermark.Append wrote.
func DecodeWatermark(data []byte, timing Timing) (*Watermark, error) {
	r := codec.NewReader(data)
	w := &Watermark{Timing: timing, reached: DecodeTime(r.Raw(TimeSize)), now: r.Stamp(), began: r.Stamp()}
	for r.More() {
		w.members = append(w.members, member{r.Name(), DecodeTime(r.Raw(TimeSize)), r.Stamp()})
	}
	if r.Close() != nil {
		return nil, errors.New("the watermark's state is malformed")
	}
	return w, nil
}
