package provisional

import (
	"errors"
	"slices"

	"replicator/internal/fold"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// twinsAtOnce bounds the numbers whose twins are looked up together.
const twinsAtOnce = 1 << 16

// lacksWork reports whether the fold has passed a batch, other than a tick, that was never indexed.
func (o *Overlay) lacksWork(folded batch.Heads) bool {
	return slices.ContainsFunc(folded, func(h batch.Head) bool { return h.Work > o.indexed.Get(h.Origin) })
}

// indexNext adds one batch, and reports whether the index may still lack some of the batches up to held.
func (o *Overlay) indexNext(held vclock.Clock) (more bool, err error) {
	p := o.fold.Progress()
	if err := o.follow(p); err != nil || o.indexed.Covers(o.cuts.ClampAll(held)) {
		return false, err
	}
	if err := o.spill(); err != nil {
		return false, err
	}
	b, err := o.reader.Next()
	if errors.Is(err, journal.ErrTrimmed) {
		return true, nil // the fold has moved on since, and the next call follows it
	} else if b == nil {
		return false, err
	}
	o.indexed = o.indexed.With(b.Last())
	if b.Kind == batch.Tick {
		return true, nil
	}
	if err := o.indexer.Index(p, b); err != nil {
		return false, err
	}
	err = o.noteTwins(p, b.Origin, b.First, b.Last().Seq, b.Place(0))
	return true, errors.Join(err, o.store.Err())
}

func (o *Overlay) reflects(p fold.Progress) bool {
	return o.version == p.Rules.Version && o.semantics == p.Versions.InForce.Semantics
}

// follow starts again if the rules or the semantics have changed or a history has been truncated at a cut, and passes over what has settled.
func (o *Overlay) follow(p fold.Progress) error {
	if cuts := o.journal.Cuts(); !o.reflects(p) || !o.cuts.Cover(cuts) {
		o.version, o.semantics = p.Rules.Version, p.Versions.InForce.Semantics
		o.cuts = cuts
		o.reader, o.indexed = nil, nil
		o.empty()
		o.indexer.Skipped()
	}
	before, folded := o.indexed, p.Heads.Clock()
	if o.reader != nil && before.Covers(folded) {
		return nil
	}
	if o.lacksWork(p.Heads) {
		o.indexer.Skipped()
	}
	o.indexed = before.Merge(folded)
	o.reader = o.journal.NewReader(o.indexed, journal.Query{})
	if !o.holdsAfter(p.Last()) {
		return nil
	}
	for _, d := range folded {
		if err := o.noteTwins(p, d.Origin, before.Get(d.Origin)+1, d.Seq, p.Last()); err != nil {
			return err
		}
	}
	return nil
}

// noteTwins finds the twins of an origin's events from first to last, and tells the indexer
// of those that are indexed and come after the given place.
func (o *Overlay) noteTwins(p fold.Progress, origin vclock.Origin, first, last uint64, after vclock.Place) error {
	for ; first <= last; first += twinsAtOnce {
		twins, err := o.fold.TwinsOf(origin, first, min(last, first+twinsAtOnce-1))
		twins = slices.DeleteFunc(twins, func(at vclock.Place) bool { return at.Compare(after) <= 0 || !o.indexed.Has(at.Dot) })
		if err == nil && len(twins) > 0 {
			slices.SortFunc(twins, vclock.Place.Compare)
			err = o.indexer.Superseded(p, twins)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
