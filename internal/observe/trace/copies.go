package trace

import (
	"bytes"
	"errors"
	"slices"

	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/event"
	"replicator/internal/fold"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// maxCopies bounds the twins that are read. Each can have 1 MiB.
const maxCopies = 8

// load returns a stored event and its batch, which is nil if that has been trimmed.
func (t *trace) load(at vclock.Place) (event.Event, *batch.Batch, error) {
	b, err := t.Journal.Find(at.Dot)
	if errors.Is(err, journal.ErrTrimmed) {
		return event.Event{}, nil, nil
	} else if b == nil || b.Stamp != at.Stamp {
		return event.Event{}, nil, err
	}
	events, err := new(batch.Unpacker).Unpack(b)
	if err != nil {
		return event.Event{}, nil, err
	}
	return event.View(bytes.Clone(events[at.Seq-b.First])), b, nil
}

// sameEvent returns the last copy that the fold takes, followed by its twins. Copies a dedup window apart are different events.
func (t *trace) sameEvent(known []vclock.Place) ([]vclock.Place, error) {
	twins, err := t.Fold.TwinsOf(known[0].Origin, known[0].Seq, known[0].Seq)
	if err != nil {
		return nil, err
	}
	held, cuts := t.Journal.Heads(), t.Journal.Cuts()
	copies := slices.DeleteFunc(slices.Concat(known, twins), func(at vclock.Place) bool { return !held.Has(at.Dot) || cuts.Void(at.Dot) })
	slices.SortFunc(copies, vclock.Place.Compare)
	copies = slices.Compact(copies)
	dropped, err := t.Fold.DroppedAmong(copies)
	if err != nil {
		return nil, err
	}
	taken, expiry := -1, vclock.Stamp(0)
	var late []vclock.Place
	for i, at := range copies {
		if at.Stamp < expiry {
			continue
		}
		overtaken, err := t.isOvertaken(copies, i, dropped)
		if err != nil {
			return nil, err
		}
		if overtaken {
			late = append(late, at)
		}
		if overtaken || dropped.Has(i) {
			continue
		}
		if taken >= 0 {
			t.note("An older event had the same identity. It lies a dedup window back, and counted too.")
		}
		taken, expiry = i, t.Fold.Expiry(at.Stamp)
	}
	if taken < 0 {
		return nil, problem.New(problem.Gone, "%s holds only a twin of event %.200q of %s: the copy that counted has passed retention", t.Self.Region, t.q.ID, t.q.Stream)
	}
	late = slices.DeleteFunc(late, func(at vclock.Place) bool { return t.Fold.Expiry(at.Stamp) <= copies[taken].Stamp })
	return slices.Concat(copies[taken:], late), nil
}

// isOvertaken reports whether a copy gives way to one with a later stamp, which settled while its region was away.
func (t *trace) isOvertaken(copies []vclock.Place, i int, dropped batch.Set) (bool, error) {
	at := copies[i]
	for j := i + 1; j < len(copies) && copies[j].Stamp < t.Fold.Expiry(at.Stamp); j++ {
		if dropped.Has(j) || !t.progress.Heads.Has(copies[j].Dot) {
			continue
		}
		if !t.progress.Heads.Has(at.Dot) {
			return true, nil
		}
		anchor, err := t.Fold.AnchorOf(at)
		return dropped.Has(i) && anchor != at, err
	}
	return false, nil
}

func (t *trace) describeCopies(known []vclock.Place) error {
	copies, err := t.sameEvent(known)
	if err != nil {
		return err
	}
	t.at = copies[0]
	t.event, t.batch, err = t.load(t.at)
	if err != nil {
		return err
	} else if t.batch == nil {
		return problem.New(problem.Gone, "event %.200q of %s was accepted in %s at %s, and has since passed retention and been trimmed",
			t.q.ID, t.q.Stream, t.at.Origin.Region, t.at.Stamp)
	}
	if s := t.batch.Stranded; s != nil {
		t.note("It was first accepted at %s, was stranded when a region was removed, and has been published again.", s.Stamp)
	}
	if len(copies) > maxCopies {
		t.note("Only the first %d of %d copies are listed.", maxCopies, len(copies))
	}
	for i, at := range copies[:min(maxCopies, len(copies))] {
		c := wire.TraceCopy{Origin: at.Origin.Region, Seq: at.Seq, Stamp: at.Stamp.Time(), Counts: i == 0, Settled: t.progress.Done.Has(at.Dot)}
		if !c.Counts {
			twin, b, err := t.load(at)
			if err != nil {
				return err
			}
			c.Trimmed = b == nil
			if b != nil && fold.Differ(&t.event, t.batch, &twin, b) {
				c.Differs, c.Event = true, event.AppendDelivered(nil, twin.Raw, at)
			}
		}
		t.out.Copies = append(t.out.Copies, c)
	}
	t.describeRegions()
	t.anchor, err = t.Fold.AnchorOf(t.at)
	if t.out.Settled && t.anchor != t.at {
		t.out.SettledLate = new(t.anchor.Stamp.Time())
	}
	return err
}

// describeRegions says which members hold the event, judged by the clock of each one's latest batch.
func (t *trace) describeRegions() {
	held := t.Journal.Heads()
	t.out.Settled = t.out.Copies[0].Settled
	for _, m := range t.Members {
		holds, away := m == t.Self || held.OfMember(m).Has(t.at.Dot), t.Away.Has(m)
		t.out.Regions = append(t.out.Regions, wire.TraceRegion{Region: m.Region, Holds: holds, Away: away})
		if !holds && !away && !t.out.Settled {
			t.out.WaitingFor = append(t.out.WaitingFor, m.Region)
		}
	}
	// An event that every present region holds may still be waiting for earlier events to settle.
	if !t.out.Settled && len(t.out.WaitingFor) == 0 {
		t.out.WaitingFor = append(t.out.WaitingFor, t.Awaited...)
	}
}
