package fold

import (
	"cmp"
	"slices"
	"strconv"

	"replicator/internal/base/reason"
	"replicator/internal/event"
	"replicator/internal/fold/derived"
	"replicator/internal/journal/batch"
	"replicator/internal/journal/identities"
	"replicator/internal/mesh/settle"
	"replicator/vclock"
)

// TwinMismatch reports the twins whose content differed.
type TwinMismatch struct {
	Count  uint64
	Stamp  vclock.Stamp
	Detail string
}

// Expiry returns the stamp from which a copy of an event that was taken at the
// given stamp counts as new.
func (f *Fold) Expiry(taken vclock.Stamp) vclock.Stamp { return f.progress.Load().Rules.Expiry(taken) }

// dropTwins drops each event of b that repeats one which was taken and has not
// expired. Every copy that is earlier in settled order is held by now, so the
// index has noted it, in every region alike.
func (f *Fold) dropTwins(p *Progress, entry settle.Entry) (batch.Set, error) {
	b := entry.Batch
	twins, err := f.opts.Index.Twins(b.Origin, b.First, b.Last().Seq)
	if err != nil || len(twins) == 0 {
		return nil, err
	}
	events, err := f.input.raw(b)
	if err != nil {
		return nil, err
	}
	v, earlier := verdict{first: b.First}, verdicts{store: f.opts.Store}
	contentOfTaken := earlier.content
	if entry.Late {
		// The first was taken before this copy was known, so nothing was kept of it.
		contentOfTaken = (&contents{journal: f.opts.Journal}).of
	}
	for _, twin := range twins {
		i := int(twin.Seq - b.First)
		e := event.View(events[i])
		taken, found := f.takenTwin(p, &earlier, b.Place(i), twin)
		if !found {
			v.keep(i, contentOf(&e, b))
			continue
		}
		v.dropped.Add(i, b.Count)
		// Only a concurrent twin is sure to have been noted when the first was taken.
		if b.Follows(taken.Dot) {
			continue
		}
		content, err := contentOfTaken(taken)
		if err != nil {
			return nil, err
		}
		if content != contentOf(&e, b) {
			why := reason.TwinsDiffer.With("id", strconv.Quote(string(e.ID())), "stream", b.Stream, "first", taken.Origin.Region, "second", b.Origin.Region)
			p.Mismatch = TwinMismatch{p.Mismatch.Count + 1, entry.LogTime, why.Error()}
			f.derived.Reject(derived.Rejected, derived.DedupRule, b.Stream, e, b.Place(i), why)
		}
	}
	f.opts.Store.Put(verdictKey(b.Stamp, b.Origin), v.encode())
	return v.dropped, earlier.err
}

// takenTwin finds the copy that has counted. It has been folded, and a late twin's stamp may be before its own.
func (f *Fold) takenTwin(p *Progress, earlier *verdicts, at vclock.Place, twin identities.Twin) (vclock.Place, bool) {
	for _, other := range twin.Others {
		folded := p.Heads.Has(other.Dot) && (other.Origin != at.Origin || other.Seq < at.Seq)
		if folded && !f.opts.Journal.Cuts().Void(other.Dot) && f.areOne(at, other) && !earlier.dropped(other) {
			return other, true
		}
	}
	return vclock.Place{}, false
}

// areOne reports whether two copies are less than a dedup window apart.
func (f *Fold) areOne(a, b vclock.Place) bool {
	return max(a.Stamp, b.Stamp) < f.Expiry(min(a.Stamp, b.Stamp))
}

// Dropped returns the events of a settled batch that the fold dropped as twins.
func (f *Fold) Dropped(b *batch.Batch) (batch.Set, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.dropped(b)
}

func (f *Fold) dropped(b *batch.Batch) (batch.Set, error) {
	known := verdicts{store: f.opts.Store}
	v := known.of(b.Place(0))
	return v.dropped, known.err
}

// DroppedAmong returns, by index, those of the given events that are void, or that the fold has dropped as twins.
func (f *Fold) DroppedAmong(events []vclock.Place) (dropped batch.Set, err error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	known := verdicts{store: f.opts.Store}
	for i, at := range events {
		if known.dropped(at) || f.opts.Journal.Cuts().Void(at.Dot) {
			dropped.Add(i, len(events))
		}
	}
	return dropped, known.err
}

// Delivered returns the events of b that a live reader has already had a copy
// of, given all that it has passed.
func (f *Fold) Delivered(b *batch.Batch, passed vclock.Clock) (delivered batch.Set, err error) {
	if b.Stranded != nil {
		for i := range b.Stranded.Covered(passed, b.Count) {
			delivered.Add(i, b.Count)
		}
	}
	twins, err := f.opts.Index.Twins(b.Origin, b.First, b.Last().Seq)
	if err != nil || len(twins) == 0 {
		return delivered, err
	}
	f.mu.RLock()
	defer f.mu.RUnlock()
	known := verdicts{store: f.opts.Store}
	for _, twin := range twins {
		i := int(twin.Seq - b.First)
		at := b.Place(i)
		isPassed := func(c vclock.Place) bool { return c != at && passed.Has(c.Dot) }
		if slices.ContainsFunc(f.sameEvent(&known, at, twin), isPassed) || slices.ContainsFunc(f.overtaken(&known, at, twin), isPassed) {
			delivered.Add(i, b.Count)
		}
	}
	return delivered, known.err
}

// WillDrop returns which of n events, from the given one on, the fold will drop
// unless still another copy arrives. The caller has the fold's state as of one
// clock and the journal as of another. Copies and verdicts that came since do not
// count, or the caller would drop an event without having seen its twin.
func (f *Fold) WillDrop(first vclock.Place, n int, folded, held vclock.Clock) (dropped batch.Set, err error) {
	twins, err := f.opts.Index.Twins(first.Origin, first.Seq, first.Seq+uint64(n)-1)
	if err != nil || len(twins) == 0 {
		return nil, err
	}
	f.mu.RLock()
	defer f.mu.RUnlock()
	known := verdicts{store: f.opts.Store}
	for _, twin := range twins {
		var expiry vclock.Stamp
		for _, c := range twin.Others {
			switch {
			case c.Compare(first) > 0:
				// A later copy has counted if the fold went on without this one's region.
				if folded.Has(c.Dot) && !known.dropped(c) && f.areOne(first, c) {
					expiry = max(expiry, c.Stamp+1)
				}
			case c.Stamp < expiry:
			case folded.Has(c.Dot) && !known.dropped(c), !folded.Has(c.Dot) && held.Has(c.Dot):
				expiry = f.Expiry(c.Stamp)
			}
		}
		if first.Stamp < expiry {
			dropped.Add(int(twin.Seq-first.Seq), n)
		}
	}
	return dropped, known.err
}

// TwinsOf returns the other copies of an origin's events, from one number to another.
func (f *Fold) TwinsOf(origin vclock.Origin, first, last uint64) (others []vclock.Place, err error) {
	twins, err := f.opts.Index.Twins(origin, first, last)
	for _, twin := range twins {
		others = append(others, twin.Others...)
	}
	return others, err
}

// sameEvent returns the copies that the fold counts, or will count, as one with
// the copy at the given place. Those a dedup window apart are different events.
func (f *Fold) sameEvent(known *verdicts, at vclock.Place, twin identities.Twin) []vclock.Place {
	// A cursor that covers the number of a void copy may have read another branch.
	cuts := f.opts.Journal.Cuts()
	copies := append(slices.DeleteFunc(slices.Clone(twin.Others), func(c vclock.Place) bool { return cuts.Void(c.Dot) }), at)
	slices.SortFunc(copies, vclock.Place.Compare)
	first, expiry := 0, vclock.Stamp(0)
	for i, c := range copies {
		if c.Stamp < expiry || known.dropped(c) {
			continue
		}
		if c.Compare(at) > 0 {
			return copies[first:i]
		}
		first, expiry = i, f.Expiry(c.Stamp)
	}
	return copies[first:]
}

// overtaken returns the copies that count as one with the copy at the given place because the older of the two came late.
func (f *Fold) overtaken(known *verdicts, at vclock.Place, twin identities.Twin) (copies []vclock.Place) {
	for _, c := range twin.Others {
		older := slices.MinFunc([]vclock.Place{at, c}, vclock.Place.Compare)
		if !f.areOne(at, c) || !known.dropped(older) || f.opts.Journal.Cuts().Void(c.Dot) {
			continue
		}
		_, late, err := f.anchorOf(older)
		known.err = cmp.Or(known.err, err)
		if late {
			copies = append(copies, c)
		}
	}
	return copies
}

// ForgetTwins deletes the verdicts on batches stamped before the given stamp, and the anchors of those that were late.
func (f *Fold) ForgetTwins(before vclock.Stamp) {
	// A deletion takes memory until the next checkpoint, and a later call makes up for this one.
	if f.Paused() {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.opts.Store.DeleteRange(verdictKey(0, vclock.Origin{}), verdictKey(before, vclock.Origin{}))
	if f.progress.Load().Presence.HasVotes() {
		f.opts.Store.DeleteRange(lateKey(vclock.Place{}), lateKey(vclock.Place{Stamp: before}))
	}
}
