package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"replicator/internal/base/codec"
	"replicator/internal/journal/batch"
	"replicator/internal/storage/disk"
	"replicator/vclock"
)

// forks hides the batches past a cut. They stay in their files until they are
// trimmed, but no head, clock or ordinary reader shows them. It is never changed.
type forks struct {
	cuts batch.Cuts
	// ends holds the head at the cut of each origin that the files hold more of.
	ends batch.Heads
}

func (f *forks) visible(stored batch.Heads) batch.Heads {
	if len(f.cuts) == 0 {
		return stored
	}
	var heads batch.Heads
	for _, h := range stored {
		if f.cuts.Void(h.Dot) {
			h = f.ends.Of(h.Origin)
		}
		if h.Seq > 0 {
			heads = append(heads, h)
		}
	}
	return heads
}

func (f *forks) encode() []byte {
	return encodeRecord(cutsMagic, func(w *codec.Writer) {
		f.cuts.Write(w)
		f.ends.Write(w)
	})
}

// Cuts returns where forked histories have been ended.
func (j *Journal) Cuts() batch.Cuts { return j.forks.Load().cuts }

// Cut makes void what lies past the cuts, durably. It belongs to the appender.
func (j *Journal) Cut(cuts batch.Cuts) error {
	old := j.forks.Load()
	if old.cuts.Cover(cuts) {
		return nil
	}
	next := &forks{cuts: old.cuts.Merge(cuts)}
	heads := j.Heads()
	for _, h := range heads {
		if next.cuts.Void(h.Dot) || old.ends.Of(h.Origin).Seq > 0 {
			end, err := j.rewind(h, next.cuts.Clamp(h.Dot))
			if err != nil {
				return fmt.Errorf("cut the history of %s: %w", h.Origin, err)
			}
			if end.Seq > 0 {
				next.ends = append(next.ends, end)
			}
		}
	}
	if err := disk.WriteFile(j.opts.FS, j.cutsPath(), next.encode()); err != nil {
		return fmt.Errorf("cut a history: %w", err)
	}
	heads = next.visible(heads)
	j.mu.Lock()
	j.forks.Store(next)
	j.heads.Store(&heads)
	j.mu.Unlock()
	j.changes.fireAll()
	return nil
}

// rewind returns an origin's head as it was at an earlier batch.
func (j *Journal) rewind(h batch.Head, to vclock.Dot) (batch.Head, error) {
	if to == h.Dot {
		return h, nil
	}
	if trimmed := j.Trimmed().Of(h.Origin); trimmed.Seq == to.Seq {
		return trimmed, nil
	}
	whole := h
	r := j.NewReader(vclock.Clock(nil).With(vclock.Dot{Origin: h.Origin, Seq: to.Seq - 1}), Query{Origin: h.Origin})
	for {
		b, err := r.Next()
		switch {
		case b == nil:
			return h, err
		case b.Last() == to:
			h.Dot, h.Hash, h.Stamp, h.Deps, h.Share, h.Work = to, b.Hash, b.Stamp, b.Deps, b.Share, min(h.Work, to.Seq)
		case b.First <= to.Seq:
			// This branch parted from the others even earlier, so a further cut will follow.
			return j.rewind(whole, vclock.Dot{Origin: h.Origin, Seq: b.First - 1})
		default:
			h.Events, h.Cost = h.Events-uint64(len(b.IDs)), h.Cost-b.Cost()
		}
	}
}

// Voided returns a reader for each origin of which the files hold void batches.
// It gives only those.
func (j *Journal) Voided() (readers []*Reader) {
	j.mu.RLock()
	defer j.mu.RUnlock()
	cuts := j.Cuts()
	for _, h := range j.last().heads {
		if cuts.Void(h.Dot) {
			from := vclock.Clock(nil).With(cuts.Clamp(h.Dot)).With(j.base.heads.Of(h.Origin).Dot)
			readers = append(readers, &Reader{j: j, query: Query{Origin: h.Origin}, passed: from, seesVoid: true})
		}
	}
	return readers
}

func (j *Journal) cutsPath() string { return filepath.Join(j.opts.Dir, "cuts") }

func (j *Journal) readCuts() error {
	f := &forks{}
	j.forks.Store(f)
	data, err := disk.ReadFile(j.opts.FS, j.cutsPath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return decodeRecord(j.cutsPath(), data, cutsMagic, func(r *codec.Reader) { *f = forks{batch.ReadCuts(r), batch.ReadHeads(r)} })
}
