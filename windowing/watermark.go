package windowing

import (
	"errors"
	"math"
	"slices"
	"time"

	"replicator/internal/base/codec"
	"replicator/vclock"
)

// Unlimited is the Lateness with which no window is ever sealed.
const Unlimited time.Duration = -1

// Never is what Due returns for a target that the watermark cannot reach by waiting.
const Never vclock.Stamp = math.MaxInt64

// Timing says how long to wait for events.
type Timing struct {
	// OutOfOrder is how far a region's watermark stays behind its latest event time.
	OutOfOrder time.Duration
	// IdleAfter is how long a region may send no event that is ahead of the watermark before it
	// is idle, and its own watermark follows the arrival time. Older events do not count, so a
	// region that sends only those becomes idle however many it sends, and its backlog may
	// then be late. With zero, no region is ever idle: use that to load old events.
	IdleAfter time.Duration
	// Lateness is how long after its end a window still takes events, or Unlimited.
	Lateness time.Duration
	// SkipAbsent lets the watermark go on without the regions that SetAbsent names.
	SkipAbsent bool
}

// Sealed reports whether the watermark has reached a window's end plus the lateness.
func (t Timing) Sealed(end, watermark Time) bool {
	return t.Lateness != Unlimited && !watermark.Before(end.Add(t.Lateness))
}

// Watermark is the event time up to which every event is taken to have arrived. It is
// the least of its regions' watermarks, and never goes back. With no regions it stands still.
//
// Its methods take arrival times as stamps. Between contributions it is a function of
// the arrival time alone, so it does not matter when, or how often, it is looked at.
type Watermark struct {
	Timing  Timing
	reached Time
	// complete is what Complete has reached. It is behind reached only while a region is absent.
	complete Time
	now      vclock.Stamp
	// began is where a region's idleness is counted from, until it contributes.
	began   vclock.Stamp
	regions []region

	idleLimits map[string]vclock.Stamp
	staleAfter time.Duration
	absent     []string
}

type region struct {
	name   string
	latest Time
	// heard is the arrival time of its last contribution, or zero.
	heard vclock.Stamp
}

// NewWatermark returns a watermark over some regions, whose idleness is counted from the given time.
func NewWatermark(timing Timing, regions []string, at vclock.Stamp) *Watermark {
	w := &Watermark{Timing: timing, reached: Earliest, complete: Earliest, began: at}
	for _, name := range regions {
		w.regions = append(w.regions, region{name: name, latest: Earliest})
	}
	return w
}

func (w *Watermark) indexOf(name string) int {
	return slices.IndexFunc(w.regions, func(r region) bool { return r.name == name })
}

// SetRegions changes the regions at an arrival time. A new one holds the watermark
// where it is until it contributes or becomes idle.
func (w *Watermark) SetRegions(names []string, at vclock.Stamp) {
	regions := make([]region, len(names))
	for i, name := range names {
		regions[i] = region{name: name, latest: Earliest, heard: at}
		if known := w.indexOf(name); known >= 0 {
			regions[i] = w.regions[known]
		}
	}
	w.regions = regions
}

// SetIdleLimits says how far idleness may advance each of the named regions. It is for
// a region that can be quiet because it is behind, and so has events still to send.
// With a limit of zero, only its own events advance it. Regions reports no region as
// idle whose limit is zero, or is staleAfter or more behind the arrival time.
//
// Advance to the time of the change first. The map replaces the last, and is not copied.
func (w *Watermark) SetIdleLimits(limits map[string]vclock.Stamp, staleAfter time.Duration) {
	w.idleLimits, w.staleAfter = limits, staleAfter
}

// limitOf returns the time that a region cannot pass by being idle.
func (w *Watermark) limitOf(r region) Time {
	switch limit, limited := w.idleLimits[r.name]; {
	case !limited:
		return Latest
	case limit == 0:
		return r.latest
	default:
		return TimeAt(limit).Max(r.latest)
	}
}

func (w *Watermark) idleFrom(r region) vclock.Stamp {
	if w.Timing.IdleAfter <= 0 {
		return Never
	}
	return max(r.heard, w.began).Add(w.Timing.IdleAfter)
}

func (w *Watermark) regionAt(r region, now vclock.Stamp) Time {
	if now >= w.idleFrom(r) {
		return TimeAt(now).Min(w.limitOf(r)).Add(-w.Timing.OutOfOrder)
	}
	return r.latest.Add(-w.Timing.OutOfOrder)
}

// At returns the watermark at an arrival time that is not before the last Advance.
// It is not Valid until every region has contributed or is idle.
func (w *Watermark) At(now vclock.Stamp) Time { return w.least(w.awaited(), now).Max(w.reached) }

// least returns the least watermark of some regions, or Earliest if there are none.
func (w *Watermark) least(regions []region, now vclock.Stamp) Time {
	if len(regions) == 0 {
		return Earliest
	}
	least := Latest
	for _, r := range regions {
		least = least.Min(w.regionAt(r, now))
	}
	return least
}

// Advance moves to an arrival time and returns the watermark there. To read history, advance
// to times before the one given to NewWatermark: idleness is then counted from the first of them.
func (w *Watermark) Advance(now vclock.Stamp) Time {
	w.began = min(w.began, now)
	w.now = max(w.now, now)
	w.reached, w.complete = w.At(w.now), w.Complete(w.now)
	return w.reached
}

// Raise lifts the watermark to at least the given time, such as that of a watermark that it replaces.
func (w *Watermark) Raise(to Time) { w.reached, w.complete = w.reached.Max(to), w.complete.Max(to) }

// Contribute notes the latest event time among some events of a region. Advance to their
// arrival time first: an event from the future counts as of then. An event that is not
// ahead of the watermark does not keep its region from being idle. An unknown region is ignored.
func (w *Watermark) Contribute(region string, latest Time) {
	i := w.indexOf(region)
	if i < 0 || !w.awaitedFrom(region).Before(latest) {
		return
	}
	r := &w.regions[i]
	r.latest = r.latest.Max(latest.Min(TimeAt(w.now)))
	r.heard = w.now
}

// Due returns the arrival time at which the watermark reaches a target, or Never,
// provided that no region contributes and no idle limit changes before.
func (w *Watermark) Due(target Time) vclock.Stamp { return w.due(w.awaited(), w.reached, target) }

func (w *Watermark) due(regions []region, reached, target Time) vclock.Stamp {
	due := w.now
	if !reached.Before(target) {
		return due
	}
	if len(regions) == 0 {
		return Never
	}
	needed := target.Add(w.Timing.OutOfOrder)
	for _, r := range regions {
		if w.limitOf(r).Before(needed) {
			return Never
		}
		if r.latest.Before(needed) {
			due = max(due, w.idleFrom(r), vclock.StampOf(needed.Std()))
		}
	}
	return due
}

// RegionWatermark is where one region stands.
type RegionWatermark struct {
	Region string
	// Time is not Valid if the region has neither contributed nor become idle.
	Time Time
	// Idle is not set for a region whose idle limit is stale.
	Idle bool
}

// Regions returns where each region stands at an arrival time.
func (w *Watermark) Regions(now vclock.Stamp) []RegionWatermark {
	all := make([]RegionWatermark, len(w.regions))
	for i, r := range w.regions {
		limit, limited := w.idleLimits[r.name]
		stale := limited && (limit == 0 || now >= limit.Add(w.staleAfter))
		all[i] = RegionWatermark{r.name, w.regionAt(r, now), now >= w.idleFrom(r) && !stale}
	}
	return all
}

// AppendBinary encodes all but the Timing, the idle limits and who is absent. It never fails.
func (w *Watermark) AppendBinary(dst []byte) ([]byte, error) {
	out := codec.Writer(w.reached.append(dst))
	out.Stamp(w.now)
	out.Stamp(w.began)
	regions := w.regions
	if w.complete != w.reached {
		// It is stored as one more region, with an arrival time that none can have.
		regions = append(slices.Clip(regions), region{latest: w.complete, heard: Never})
	}
	for _, r := range regions {
		out.Text(r.name)
		out = r.latest.append(out)
		out.Stamp(r.heard)
	}
	return out, nil
}

// UnmarshalBinary reads what AppendBinary wrote. It leaves the rest as it is.
func (w *Watermark) UnmarshalBinary(data []byte) error {
	r := codec.NewReader(data)
	reached, now, began := readTime(r), r.Stamp(), r.Stamp()
	var regions []region
	complete := reached
	for r.More() {
		if next := (region{r.Name(), readTime(r), r.Stamp()}); next.heard == Never {
			complete = next.latest
		} else {
			regions = append(regions, next)
		}
	}
	if r.Close() != nil {
		return errors.New("the watermark's state is malformed")
	}
	w.reached, w.complete, w.now, w.began, w.regions = reached, complete, now, began, regions
	return nil
}
