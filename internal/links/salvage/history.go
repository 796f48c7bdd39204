package salvage

import (
	"errors"

	"replicator/internal/base/member"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// history says whether the mesh has, or has trimmed, a batch from another journal.
//
// Of what is trimmed only the last hash is known. An earlier batch that is stamped
// after that one lies on another branch. So may one that is stamped before it, if a
// rolled-back region's clock was behind. Unless such a batch is confirmed, it
// is published again for as long as dedup makes that safe.
type history struct {
	opts *Options
	// confirmed covers the batches that another region held, and those before a batch that the mesh has.
	confirmed vclock.Clock
}

// survey reads a journal from before a rejoin, and finds out which of its batches are confirmed.
func survey(opts *Options, folder string) (history, error) {
	h := history{opts: opts}
	remains, err := journal.ReadRemains(opts.FS, folder, func(heads batch.Heads) (bool, error) {
		for _, head := range heads {
			if err := h.confirm(head.Dot, head.Hash, head.Deps); err != nil {
				return false, err
			}
		}
		return h.hasAll(heads)
	})
	for err == nil {
		var b *batch.Batch
		b, err = remains.Next()
		if b == nil {
			break
		}
		err = h.confirm(b.Last(), b.Hash, b.Deps)
	}
	return h, err
}

func (h *history) confirm(last vclock.Dot, hash batch.Hash, deps []batch.Dep) error {
	same, _, err := h.compare(last, hash)
	roster := h.opts.Fold.Progress().Roster
	for _, dep := range deps {
		// One that has been removed may have held a branch of another that the mesh never took.
		doubtful := !same && roster.Removed(member.Of(last.Origin)) && roster.Removed(member.Of(dep.Origin))
		if dep.Origin != last.Origin && !doubtful {
			h.confirmed = h.confirmed.With(dep.Dot)
		}
	}
	if same {
		h.confirmed = h.confirmed.With(last)
	}
	return err
}

// compare returns the trimmed head if the batch lies before that, and so has no hash to compare.
func (h *history) compare(last vclock.Dot, hash batch.Hash) (same bool, trimmed batch.Head, err error) {
	for j := h.opts.Journal; j.Heads().Has(last); {
		trimmed = j.Trimmed().Of(last.Origin)
		if last.Seq < trimmed.Seq {
			return false, trimmed, nil
		} else if last.Seq == trimmed.Seq {
			return hash == trimmed.Hash, batch.Head{}, nil
		}
		if b, err := j.Find(last); !errors.Is(err, journal.ErrTrimmed) {
			return b != nil && b.Hash == hash, batch.Head{}, err
		}
	}
	return false, batch.Head{}, nil
}

func (h *history) has(last vclock.Dot, hash batch.Hash, stamp vclock.Stamp) (bool, error) {
	same, trimmed, err := h.compare(last, hash)
	if stamp >= trimmed.Stamp {
		return same, err
	}
	return h.confirmed.Has(last) || h.opts.Fold.Expiry(stamp) <= h.opts.Journal.Heads().Stamp(), nil
}

// hasAll reports whether the mesh has every batch up to these heads.
func (h *history) hasAll(heads batch.Heads) (bool, error) {
	for _, head := range heads {
		if has, err := h.has(head.Dot, head.Hash, head.Stamp); !has || err != nil {
			return false, err
		}
	}
	return true, nil
}
