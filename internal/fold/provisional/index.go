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
	twins, err := o.unsettledTwins(p, b.Origin, b.First, b.Last().Seq)
	twins = slices.DeleteFunc(twins, func(at vclock.Place) bool { return at.Compare(b.Place(0)) <= 0 })
	return true, errors.Join(err, o.supersede(p, twins), o.store.Err())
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
	overtaken, err := o.overtaken(p)
	if err != nil {
		return err
	}
	o.folded = p.Heads.Clock()
	if o.reader == nil || !o.indexed.Covers(o.folded) {
		if o.lacksWork(p.Heads) {
			o.indexer.Skipped()
		}
		o.indexed = o.indexed.Merge(o.folded)
		o.reader = o.journal.NewReader(o.indexed, journal.Query{})
	}
	return o.supersede(p, overtaken)
}

// overtaken returns the indexed events whose twins have settled since the fold was last followed, if the
// index may not reflect that. While batches settle by their stamps, it reflects every twin that it has indexed.
func (o *Overlay) overtaken(p fold.Progress) (twins []vclock.Place, _ error) {
	if !o.holdsUnsettled(p.Heads) {
		return nil, nil
	}
	known := o.indexed
	if p.Presence.HasVotes() {
		known = o.folded
	}
	for _, h := range p.Heads {
		some, err := o.unsettledTwins(p, h.Origin, known.Get(h.Origin)+1, h.Work)
		if err != nil {
			return nil, err
		}
		twins = append(twins, some...)
	}
	return twins, nil
}

// unsettledTwins returns the indexed, unsettled twins of an origin's events from first to last.
func (o *Overlay) unsettledTwins(p fold.Progress, origin vclock.Origin, first, last uint64) (all []vclock.Place, _ error) {
	for ; first <= last; first += twinsAtOnce {
		twins, err := o.fold.TwinsOf(origin, first, min(last, first+twinsAtOnce-1))
		if err != nil {
			return nil, err
		}
		all = append(all, slices.DeleteFunc(twins, func(at vclock.Place) bool { return p.Heads.Has(at.Dot) || !o.indexed.Has(at.Dot) })...)
	}
	return all, nil
}

func (o *Overlay) supersede(p fold.Progress, twins []vclock.Place) error {
	if len(twins) == 0 {
		return nil
	}
	slices.SortFunc(twins, vclock.Place.Compare)
	return o.indexer.Superseded(p, twins)
}
