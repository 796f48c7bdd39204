package windows

import (
	"time"

	"replicator/internal/base/codec"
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
}

func (s seal) covers(end windowing.Time) bool {
	return windowing.Timing{Lateness: s.lateness}.Sealed(end, s.watermark)
}

func (s seal) write(w *codec.Writer) {
	*w = task.AppendTime(*w, s.watermark)
	w.Int(int64(s.lateness))
}

func readSeal(r *codec.Reader) seal { return seal{task.ReadTime(r), time.Duration(r.Int())} }

func (t *Task) sealKey(at vclock.Place) []byte {
	key := t.sharedKey('s')
	key.Stamp(at.Stamp)
	key.Text(at.Origin.Region)
	return key
}

// sealFor returns the seal for a batch. If an earlier version of the rule has taken
// the batch, it keeps the seal that it had then, unless the lateness has grown.
func (t *Task) sealFor(at vclock.Place, watermark windowing.Time) seal {
	lateness := t.rule.Timing.Lateness
	if t.phase != history || at.Stamp > t.old.until {
		return seal{watermark, lateness}
	}
	data, found := t.Store.Get(t.sealKey(at))
	s := readSeal(codec.NewReader(data))
	if !found || lateness == windowing.Unlimited || s.lateness == windowing.Unlimited {
		return seal{watermark, windowing.Unlimited}
	}
	return seal{s.watermark, max(s.lateness, lateness)}
}

// keepSeal stores the seal of a batch that had a late event.
func (t *Task) keepSeal(c *currentBatch) {
	if c.late {
		var w codec.Writer
		c.seal.write(&w)
		t.Store.Put(t.sealKey(c.at), w)
	} else if t.phase == history && c.at.Stamp <= t.old.until {
		if _, found := t.Store.Get(t.sealKey(c.at)); found {
			t.Store.Delete(t.sealKey(c.at))
		}
	}
}

func (t *Task) forgetSeals(horizon vclock.Stamp) {
	t.Store.DeleteRange(t.sharedKey('s'), t.sealKey(vclock.Place{Stamp: horizon}))
}
