package windowing

import (
	"slices"

	"replicator/vclock"
)

// SetAbsent names the regions that are out of touch, and whose events will come later. Give each an idle
// limit too. Advance to the time of the change first. The list replaces the last, and is not copied.
func (w *Watermark) SetAbsent(names []string) { w.absent = names }

func (w *Watermark) isAbsent(r region) bool { return slices.Contains(w.absent, r.name) }

// awaited returns the regions that hold the watermark back.
func (w *Watermark) awaited() []region {
	if len(w.absent) == 0 || !w.Timing.SkipAbsent {
		return w.regions
	}
	return slices.DeleteFunc(slices.Clone(w.regions), w.isAbsent)
}

// awaitedFrom returns the time after which a region's events still count as progress.
func (w *Watermark) awaitedFrom(name string) Time {
	if slices.Contains(w.absent, name) {
		return w.complete
	}
	return w.reached
}

// Complete is At, but waits for the absent regions too. Seal windows by it.
func (w *Watermark) Complete(now vclock.Stamp) Time {
	if len(w.absent) == 0 {
		return w.At(now)
	}
	return w.least(w.regions, now).Max(w.complete)
}

// DueComplete is Due for Complete.
func (w *Watermark) DueComplete(target Time) vclock.Stamp {
	if len(w.absent) == 0 {
		return w.Due(target)
	}
	return w.due(w.regions, w.complete, target)
}

// Missing returns the absent regions that may still have events from before an event time.
func (w *Watermark) Missing(before Time, now vclock.Stamp) (names []string) {
	if len(w.absent) == 0 || !w.Complete(now).Before(before) {
		return nil
	}
	for _, r := range w.regions {
		if w.isAbsent(r) && w.regionAt(r, now).Before(before) {
			names = append(names, r.name)
		}
	}
	return names
}
