package windows

import (
	"time"

	"replicator/internal/base/codec"
	"replicator/internal/storage/keyspace"
	"replicator/vclock"
	"replicator/windowing"
)

// A changed rule reads history under another watermark than the one that its
// events met, so judging their lateness again could lower a settled invoice, or
// count what sys.late has reported. Each batch that had a late event therefore
// keeps its seal, and the others are known to have had none.

// seal says which windows were sealed for one batch.
type seal struct {
	watermark windowing.Time
	lateness  time.Duration
}

func (s seal) covers(end windowing.Time) bool {
	return windowing.Timing{Lateness: s.lateness}.Sealed(end, s.watermark)
}

func (s seal) write(w *codec.Writer) {
	*w = s.watermark.Append(*w)
	w.Int(int64(s.lateness))
}

func readSeal(r *codec.Reader) seal { return seal{readTime(r), time.Duration(r.Int())} }

// sharedKey begins a key that belongs to no table, and so outlasts a change of the rule.
func (t *Task) sharedKey(part byte) codec.Writer {
	key := keyspace.Windows.Named(t.name)
	key.Fixed(0)
	return append(key, part)
}

func (t *Task) sealKey(at vclock.Place) []byte {
	key := t.sharedKey('s')
	key.Stamp(at.Stamp)
	key.Text(at.Origin.Region)
	return key
}

// sealFor returns the seal that a batch meets. If an earlier version of the rule
// has taken the batch, only a longer lateness changes that.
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
func (t *Task) keepSeal(c *current) {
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
