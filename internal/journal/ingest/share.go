package ingest

import (
	"fmt"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/base/problem"
	"replicator/internal/base/units"
	"replicator/internal/journal/batch"
	"replicator/internal/storage/disk"
)

// Nothing settles until every region holds every other's backlog, so each must
// leave the others room. Every batch carries its author's offer: how much of
// each origin it has settled, and how much more it has room for from each. A
// region takes a publish only if its unsettled batches, and what the rules will
// write for them, are within the offers of all members. As part of the journal,
// offers are relayed and survive a restart.
const (
	measureEvery = 250 * time.Millisecond
	// refusalAlarm is how long the alarm outlasts the last refusal.
	refusalAlarm = 10 * time.Second
	// A request that is refused for more than one of this many parts of an empty disk's share says little about the rest.
	ordinaryParts = 8
)

// share is this region's offer, and the measurement behind it.
type share struct {
	each    uint64
	settled batch.Heads

	free, reserve int64
	// whole is what each would be on an empty disk.
	whole    uint64
	at       time.Duration
	heldCost uint64
	measured bool
}

// worth grows when a peer would gain room from hearing the offer.
func (s share) worth() uint64 {
	_, settledCost := s.settled.Totals()
	return settledCost + s.each
}

// Allowance is how much more a region may publish.
type Allowance struct {
	// Room is what is left of Offer, which is that of the region LimitedBy.
	Room, Offer uint64
	LimitedBy   string
	// UsedUp is set if nothing is left, or too little for an ordinary request that was refused.
	UsedUp bool
}

// measureShare renews the offer when time has passed or the journal has grown.
func (w *Writer) measureShare(held batch.Heads, force bool) error {
	if err := w.followRules(); err != nil {
		return err
	}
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
	reserve, members := disk.Reserve(total), int64(len(w.opts.Members()))
	each, err := w.divide(max(0, free+unsettledBytes-reserve), held, settled)
	if err != nil {
		return err
	}
	if w.opts.Paused() {
		each = 0
	}
	w.share = share{
		each: uint64(each), settled: settled, free: free, reserve: reserve, whole: uint64((total - reserve) / members),
		at: now, heldCost: heldCost, measured: true,
	}
	w.forgetPaidDebts(held)
	if a := w.review(held, 0); a.Room > 0 || w.share.worth() > w.offered+newsworthy {
		w.fullSince = now
	}
	return nil
}

func (w *Writer) forgetPaidDebts(held batch.Heads) {
	self := w.opts.Self
	paid := w.share.settled.Of(self).Cost
	for _, m := range w.opts.Members() {
		if h := held.OfMember(m); h.Seq > 0 && h.Origin != self {
			paid = min(paid, h.Credit(self)-h.Share)
		}
	}
	w.debts.forget(paid)
}

// room returns how much more this region may write, and whose offer limits it.
// A member that has never been heard is taken to offer what this region does.
func (w *Writer) room(held batch.Heads) (bytes uint64, limitedBy batch.Head) {
	self := w.opts.Self
	lessDebts := func(settled, offer uint64) uint64 { return settled + offer - min(offer, w.debts.beyond(settled)) }
	limitedBy.Origin, limitedBy.Share = self, w.share.each
	credit := lessDebts(w.share.settled.Of(self).Cost, w.share.each)
	for _, m := range w.opts.Members() {
		h := held.OfMember(m)
		if h.Seq == 0 || h.Origin == self {
			continue
		}
		if theirs := lessDebts(h.Credit(self)-h.Share, h.Share); theirs < credit {
			credit, limitedBy = theirs, h
		}
	}
	return credit - min(credit, held.Of(self).Cost), limitedBy
}

// checkShare returns a refusal if the given bytes do not fit, besides what the commit has already.
func (c *commit) checkShare(held batch.Heads, cost uint64) (refusal, err error) {
	var owed uint64
	for _, b := range c.batches {
		owed += c.debtOf(b).bytes()
	}
	if room, _ := c.room(held); owed+cost <= room {
		return nil, nil
	}
	if err := c.measureShare(c.opts.Journal.Heads(), true); err != nil {
		return nil, err
	}
	if room, _ := c.room(held); owed+cost <= room {
		return nil, nil
	}
	c.refused, c.refusedAt = min(cost, c.share.whole/ordinaryParts), c.opts.Clock.Elapsed()
	detail := c.describeFull(c.review(held, owed))
	c.opts.Alarms.RaiseFor(refusalAlarm, alarm.DiskShare, c.opts.Self.Region, detail)
	if cost > c.share.whole {
		detail = "even an empty disk gives a share of only " + units.FormatSize(int64(c.share.whole)) + ", so send less at once; " + detail
	}
	return problem.New(problem.Unavailable, "nothing was stored: with what the rules will write, the request needs up to %s, and %s", units.FormatSize(int64(cost)), detail), nil
}

// review renews the allowance, less what is owed for a commit that is not stored yet.
func (w *Writer) review(held batch.Heads, owed uint64) Allowance {
	room, limitedBy := w.room(held)
	room -= min(room, owed)
	// Another member's disk may be so small that the request can never fit.
	isForgotten := limitedBy.Origin != w.opts.Self && w.opts.Clock.Elapsed()-w.refusedAt >= refusalAlarm
	if room >= w.refused || isForgotten {
		w.refused = 0
	}
	a := Allowance{Room: room, Offer: limitedBy.Share, LimitedBy: limitedBy.Origin.Region, UsedUp: room == 0 || w.refused > 0}
	w.allowance.Store(&a)
	if a.UsedUp {
		w.opts.Alarms.RaiseFor(refusalAlarm, alarm.DiskShare, w.opts.Self.Region, w.describeFull(a))
	}
	return a
}

func (w *Writer) describeFull(a Allowance) string {
	return fmt.Sprintf("%s has %s left of its share of the disk in %s; room returns when events settle, are trimmed, or that disk grows",
		w.opts.Self.Region, units.FormatSize(int64(a.Room)), a.LimitedBy)
}

// checkReserve lets control records go on after publishes are refused, but not to the end of the disk.
// What they leave is for a record that can make room, which only the file system limits.
func (w *Writer) checkReserve(r *request) (refusal, err error) {
	free, least := w.share.free, w.share.reserve/2
	if r.mends && free <= least {
		free, err = w.opts.VolumeFree()
		least = int64(r.size) + disk.LastMargin
	}
	if free > least || err != nil {
		return nil, err
	}
	return problem.New(problem.Unavailable, "nothing was stored: only %s of the disk is free; free some, or raise max_disk", units.FormatSize(max(0, free))), nil
}

// Allowance returns what the disk share allowed when it was last measured. It is not known before the first Step.
func (w *Writer) Allowance() (_ Allowance, known bool) {
	if a := w.allowance.Load(); a != nil {
		return *a, true
	}
	return Allowance{}, false
}

// Room returns the Room of the Allowance.
func (w *Writer) Room() (bytes uint64, known bool) {
	a, known := w.Allowance()
	return a.Room, known
}

// CheckRoom returns an error while the disk share is used up.
func (w *Writer) CheckRoom() error {
	if a, _ := w.Allowance(); a.UsedUp {
		return problem.New(problem.Unavailable, "%s", w.describeFull(a))
	}
	return nil
}
