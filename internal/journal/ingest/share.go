package ingest

import (
	"fmt"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/base/problem"
	"replicator/internal/base/units"
	"replicator/internal/journal/batch"
)

// Nothing settles until every region holds every other's backlog, so each must
// leave the others room. Every batch carries its author's offer: how much of
// each origin it has settled, and how much more it has room for from each. A
// region takes a publish only within the offers of all members. As part of the
// journal, offers are relayed and survive a restart.
const (
	// The reserve is for ticks, control records and the fold's state.
	maxReserve   = 1 << 30
	reserveParts = 8

	measureEvery = 250 * time.Millisecond
	// refusalAlarm is how long the alarm outlasts the last refusal.
	refusalAlarm = 10 * time.Second
)

// share is this region's offer, and the measurement behind it.
type share struct {
	each    uint64
	settled batch.Heads

	free, reserve int64
	at            time.Duration
	heldCost      uint64
	measured      bool
}

// measureShare renews the offer when time has passed or the journal has grown.
func (w *Writer) measureShare(held batch.Heads, force bool) error {
	now := w.opts.Clock.Elapsed()
	heldEvents, heldCost := held.Totals()
	if s := w.share; !force && s.measured && now-s.at < measureEvery && heldCost-s.heldCost < s.each/8 {
		return nil
	}
	free, total, err := w.opts.Space()
	if err != nil {
		return fmt.Errorf("measure the free disk space: %w", err)
	}
	settled := w.opts.Settled()
	settledEvents, settledCost := settled.Totals()
	unsettledBytes := int64(heldCost-settledCost) - batch.IndexCost*int64(heldEvents-settledEvents)
	reserve := min(maxReserve, total/reserveParts)
	each := max(0, free+unsettledBytes-reserve) / int64(len(w.opts.Members()))
	w.share = share{each: uint64(each), settled: settled, free: free, reserve: reserve, at: now, heldCost: heldCost, measured: true}
	w.alarmIfFull(held)
	return nil
}

// room returns how much more this region may write, and whose offer limits it.
// A member that has never been heard is taken to offer what this region does.
func (w *Writer) room(held batch.Heads) (bytes uint64, limitedBy string) {
	self := w.opts.Self
	credit, limitedBy := w.share.settled.Of(self).Cost+w.share.each, self.Region
	for _, m := range w.opts.Members() {
		if h := held.OfMember(m); h.Seq > 0 && h.Origin != self && h.Credit(self) < credit {
			credit, limitedBy = h.Credit(self), h.Origin.Region
		}
	}
	return credit - min(credit, held.Of(self).Cost), limitedBy
}

// checkShare returns a refusal if publishes of the given cost do not fit.
func (w *Writer) checkShare(held batch.Heads, cost uint64) (refusal, err error) {
	if room, _ := w.room(held); cost <= room {
		return nil, nil
	}
	if err := w.measureShare(w.opts.Journal.Heads(), true); err != nil {
		return nil, err
	}
	room, limitedBy := w.room(held)
	if cost <= room {
		return nil, nil
	}
	detail := w.describeFull(room, limitedBy)
	w.opts.Alarms.RaiseFor(refusalAlarm, alarm.DiskShare, w.opts.Self.Region, detail)
	return problem.New(problem.Unavailable, "nothing was stored: the request needs up to %s, and %s", units.FormatSize(int64(cost)), detail), nil
}

func (w *Writer) alarmIfFull(held batch.Heads) {
	room, limitedBy := w.room(held)
	w.lastRoom.Store(&room)
	if room == 0 {
		w.opts.Alarms.RaiseFor(refusalAlarm, alarm.DiskShare, w.opts.Self.Region, w.describeFull(room, limitedBy))
	}
}

func (w *Writer) describeFull(room uint64, limitedBy string) string {
	return fmt.Sprintf("%s has %s left of its share of the disk in %s; room returns when events settle, are trimmed, or that disk grows",
		w.opts.Self.Region, units.FormatSize(int64(room)), limitedBy)
}

// checkReserve lets control records go on after publishes are refused, but not
// to the end of the disk.
func (s share) checkReserve() error {
	if s.free > s.reserve/2 {
		return nil
	}
	return problem.New(problem.Unavailable, "nothing was stored: only %s of the disk is free; free some, or raise max_disk", units.FormatSize(max(0, s.free)))
}

// Room returns how many more bytes of publishes the disk share allowed when it was last
// measured. It is not known before the first commit.
func (w *Writer) Room() (bytes uint64, known bool) {
	if room := w.lastRoom.Load(); room != nil {
		return *room, true
	}
	return 0, false
}
