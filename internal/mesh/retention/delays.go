package retention

import (
	"slices"
	"time"

	"replicator/internal/base/codec"
	"replicator/vclock"
)

const (
	// onTime is how long settling may take without counting as late. Confirmations can wait a second for a tick.
	onTime = 2 * time.Second
	// Delays that end within one of this many parts of the retention are kept as one.
	delayParts = 64
	// maxDelays bounds the list. Beyond it, the last delay grows.
	maxDelays = 2 * delayParts
)

// Delays says what settled late in one region, oldest first. Nobody could read that before, so its
// retention counts from when it settled. It is never changed in place.
type Delays []delay

// delay says that what is stamped at from, or after it, settled between first and last.
type delay struct{ from, first, last vclock.Stamp }

// IsDelayed reports whether a fold is late that comes to a log time when the region's own time is now.
func IsDelayed(logTime, now vclock.Stamp) bool { return now > logTime.Add(onTime) }

// With returns the delays once something with the stamp from has settled, at the time now.
func (ds Delays) With(from, now vclock.Stamp, retention time.Duration) Delays {
	n := len(ds)
	if n > 0 && now <= ds[n-1].last && from >= ds[n-1].from {
		return ds
	}
	// Rounding up spares the steps of the next moment a change.
	last := now.Add(min(time.Second, retention/delayParts))
	if n == 0 || n < maxDelays && now > ds[n-1].first.Add(retention/delayParts) {
		return append(slices.Clip(ds), delay{from: from, first: now, last: last})
	}
	ds = slices.Clone(ds)
	ds[n-1].from, ds[n-1].last = min(from, ds[n-1].from), max(last, ds[n-1].last)
	return ds
}

// After returns the delays that still keep something at a horizon.
func (ds Delays) After(horizon vclock.Stamp) Delays {
	for len(ds) > 0 && ds[0].last < horizon {
		ds = ds[1:]
	}
	return ds
}

// Kept returns the stamp from which readers must still find everything. It is the horizon, or earlier.
func (ds Delays) Kept(horizon vclock.Stamp) vclock.Stamp {
	kept := horizon
	for _, d := range ds.After(horizon) {
		kept = min(kept, d.from)
	}
	return kept
}

// Encode returns what DecodeDelays reads.
func (ds Delays) Encode() []byte {
	var w codec.Writer
	for _, d := range ds {
		w.Stamp(d.from)
		w.Stamp(d.first)
		w.Stamp(d.last)
	}
	return w
}

// DecodeDelays reads what Encode wrote.
func DecodeDelays(data []byte) (ds Delays, _ error) {
	r := codec.NewReader(data)
	for r.More() {
		ds = append(ds, delay{r.Stamp(), r.Stamp(), r.Stamp()})
	}
	return ds, r.Close()
}
