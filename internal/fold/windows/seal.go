package windows

import (
	"time"

	"replicator/internal/base/codec"
	"replicator/internal/base/reason"
	"replicator/internal/fold/task"
	"replicator/vclock"
	"replicator/windowing"
)

// When a changed rule reads history, its watermark takes another course than it did
// when the events first came. Judging their lateness again could lower a settled invoice,
// or count what sys.late has reported. So the seal of each batch that had a late event
// is stored and used again. A batch with no stored seal had no late event.

// seal says which windows were sealed for one batch.
type seal struct {
	watermark windowing.Time
	lateness  time.Duration
	// expiresAt is the batch's stamp, or zero if the batch may add to a window of any age.
	expiresAt vclock.Stamp
}

func (s seal) covers(end windowing.Time) bool {
	return windowing.Timing{Lateness: s.lateness}.Sealed(end, s.watermark)
}

var windowExpired = reason.Define("window-expired",
	"the window from {start} to {end} is closed, and its first event was stamped more than dedup_window ago, so a repeat would count twice")

// expired reports whether a window is closed, and repeats of its first events would no longer be recognised.
func (t *Task) expired(w *window, s seal) bool {
	return w != nil && s.expiresAt != 0 && !s.watermark.Before(w.End) && t.Expiry(w.first) <= s.expiresAt
}

// sealAt returns the seal for events that are judged for the first time.
func (t *Task) sealAt(stamp vclock.Stamp, watermark windowing.Time) seal {
	if t.firstSemantics() {
		stamp = 0
	}
	return seal{watermark, t.rule.Timing.Lateness, stamp}
}

// sealNow returns the seal for a batch that is judged for the first time. A late one is exempt from
// lateness, and finds expired only what had expired when its region took it.
func (t *Task) sealNow(at position) seal {
	s := t.sealAt(at.at.Stamp, t.watermark.Complete(at.logTime()))
	if at.isLate() {
		s.watermark, s.lateness = s.watermark.Min(windowing.TimeAt(at.at.Stamp)), windowing.Unlimited
	}
	return s
}

// exempt lets in events however late they are.
func (s seal) exempt() seal { return seal{watermark: s.watermark, lateness: windowing.Unlimited} }

// write leaves out expiresAt, which semantics 1 has no room for.
func (s seal) write(w *codec.Writer) {
	*w = task.AppendTime(*w, s.watermark)
	w.Int(int64(s.lateness))
}

func readSeal(r *codec.Reader) seal {
	return seal{watermark: task.ReadTime(r), lateness: time.Duration(r.Int())}
}

func (t *Task) sealKey(at vclock.Place) []byte {
	key := t.sharedKey('s')
	key.Stamp(at.Stamp)
	key.Text(at.Origin.Region)
	return key
}

// sealFor returns the seal for a batch. If an earlier version of the rule has taken
// the batch, it keeps the seal that it had then, unless the lateness has grown.
func (t *Task) sealFor(at position) seal {
	lateness := t.rule.Timing.Lateness
	if t.phase != history || at.logTime() > t.old.until {
		return t.sealNow(at)
	}
	s, found := t.keptSeal(at.at)
	if !found {
		return t.sealNow(at).exempt()
	}
	if lateness == windowing.Unlimited || s.lateness == windowing.Unlimited {
		s.lateness = windowing.Unlimited
	} else {
		s.lateness = max(s.lateness, lateness)
	}
	return s
}

// keptSeal returns the stored seal of a batch, which it has if it had a late event.
func (t *Task) keptSeal(at vclock.Place) (s seal, found bool) {
	data, found := t.Store.Get(t.sealKey(at))
	if !found {
		return s, false
	}
	r := codec.NewReader(data)
	s = readSeal(r)
	if r.More() {
		s.expiresAt = r.Stamp()
	}
	return s, true
}

// keepSeal stores the seal of a batch that had a late event.
func (t *Task) keepSeal(c *currentBatch) {
	if c.late {
		var w codec.Writer
		c.seal.write(&w)
		if c.seal.expiresAt != 0 {
			w.Stamp(c.seal.expiresAt)
		}
		t.Store.Put(t.sealKey(c.at), w)
	} else if t.phase == history && c.logTime() <= t.old.until {
		if _, found := t.Store.Get(t.sealKey(c.at)); found {
			t.Store.Delete(t.sealKey(c.at))
		}
	}
}

func (t *Task) forgetSeals(horizon vclock.Stamp) {
	t.Store.DeleteRange(t.sharedKey('s'), t.sealKey(vclock.Place{Stamp: horizon}))
}
