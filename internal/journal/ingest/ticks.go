package ingest

import "time"

// A tick costs every peer a message and an fsync, so one event would cost seven fsyncs in
// three regions. While events follow each other closely, ticks wait for the next of them:
// this region's confirmation rides on its next batch, and the peers' ticks on its next commit.
//
// That is safe for any length of wait, since a tick says only what its author holds. It can
// make settling late, never early, and looks to everybody like a slower link. Events never
// wait, and neither do the ticks of an event that comes alone.

// defaultLinger delays settling by at most twice itself: once at each end of a link.
const defaultLinger = 10 * time.Millisecond

// A forecast expects something to happen again soon if its last two times were close.
type forecast struct{ last, expectedUntil time.Duration }

func (f *forecast) observe(now, linger time.Duration) {
	if now-f.last < linger {
		f.expectedUntil = now + linger
	}
	f.last = now
}

// Expedite keeps ticks from waiting until done is called. It is for a request that waits for
// confirmations, whose sender may have nothing more to publish until it has them.
func (w *Writer) Expedite() (done func()) {
	waiting := w.expedited.Add(1)
	if waiting == 1 {
		w.queue.signal()
	}
	return func() { w.expedited.Add(-1) }
}

// expects reports whether ticks should wait for what a forecast expects.
func (w *Writer) expects(f forecast) bool {
	return w.expedited.Load() == 0 && w.opts.Clock.Elapsed() < f.expectedUntil
}

// confirmationDue reports whether remote batches need a tick now.
func (w *Writer) confirmationDue() bool { return w.unconfirmed && !w.expects(w.ownWork) }

// stepAt is when Step next has something to do, if nothing arrives.
func (w *Writer) stepAt() time.Duration {
	at, now := w.lastOwn+TickEvery, w.opts.Clock.Elapsed()
	if at <= now && !w.tickDue() {
		at = now + TickEvery/4
	}
	if w.unconfirmed {
		at = min(at, w.ownWork.expectedUntil)
	}
	if w.queue.hasRemote() {
		at = min(at, w.anyWork.expectedUntil)
	}
	return at
}

// tickDue is false for a region that has neither heard a peer nor been made to
// stamp: nobody waits for its ticks, and its clock is unchecked.
func (w *Writer) tickDue() bool {
	trusted := w.stamped || len(w.opts.Members()) == 1 || w.opts.Time.Heard()
	return trusted && w.opts.Clock.Elapsed()-w.lastOwn >= w.tickEvery()
}

// Ticks are never refused, so at one a second they would fill any disk in the end. While the share is used up
// and nothing happens, the time between two grows with the wait: a month then takes some 700 ticks.
const (
	// sparseParts is the part of the wait so far by which log time may lag.
	sparseParts = 60
	// newsworthy is the gain in room that peers are told of without delay.
	newsworthy = 16 << 10
)

func (w *Writer) tickEvery() time.Duration {
	return max(TickEvery, (w.lastOwn-w.fullSince)/sparseParts)
}

// Sparse returns the least time that a region should leave between two records which only show that it is
// there. It is next to nothing unless the share is used up.
func (w *Writer) Sparse() time.Duration { return time.Duration(w.sparse.Load()) }
