package fold

import (
	"cmp"
	"fmt"
	"slices"

	"replicator/internal/base/codec"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/internal/mesh/settle"
	"replicator/internal/storage/keyspace"
)

// What a batch makes the fold write grows with the number of rules that read it. So a checkpoint
// can fall between two rules. That changes no result, and no reader sees it: the step keeps the
// lock, and a fold that starts from such a checkpoint first gives the batch to the other rules.

// dispatch calls Take of each task that reads the batch's stream, from one rule on. A task that is still
// reading history instead reads as many more events of that, so live traffic cannot outrun it.
func (f *Fold) dispatch(p *Progress, b settle.Entry, dropped batch.Set, from string) error {
	begun := false
	for _, j := range f.jobs {
		if j.rule < from || !slices.Contains(j.reads, b.Stream) {
			continue
		}
		var err error
		if begun {
			err = f.checkpointMidway(p, b, dropped, j.rule)
		}
		begun = true
		switch {
		case err != nil:
		case p.IsComputing(j.rule):
			err = f.readHistory(p, j, b.Count)
		default:
			err = f.give(j.task, b, dropped, p.Horizon)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkpointMidway makes a checkpoint before the next rule takes a batch, if one is due by size.
func (f *Fold) checkpointMidway(p *Progress, b settle.Entry, dropped batch.Set, next string) error {
	// The first release would pass over the other rules. And the journal must keep the batch.
	canResume := p.Versions.InForce.Format >= 2 && b.Stamp >= p.Horizon
	if !canResume || f.Paused() || f.opts.Store.Dirty()+f.cached() < checkpointBytes {
		return nil
	}
	var w codec.Writer
	w.Dot(b.Last())
	w.Place(b.Anchor)
	w.Bytes(dropped)
	w.Text(next)
	f.opts.Store.Put(keyspace.Midway.Key(), w)
	f.noteDelay(p, f.opts.Journal.Heads())
	err := f.checkpointAt(new(*p))
	f.opts.Store.Delete(keyspace.Midway.Key())
	return err
}

// finishBatch goes on from a checkpoint that checkpointMidway made.
func (f *Fold) finishBatch(p *Progress) error {
	data, found := f.opts.Store.Get(keyspace.Midway.Key())
	if !found {
		return f.opts.Store.Err()
	}
	r := codec.NewReader(data)
	last, anchor := r.Dot(), r.Place()
	dropped, next := batch.Set(r.Bytes()), r.Text()
	err := r.Close()
	var unfinished *batch.Batch
	if err == nil {
		unfinished, err = f.opts.Journal.Find(last)
	}
	if err != nil || unfinished == nil {
		return fmt.Errorf("go on with event %d of %v: %w", last.Seq, last.Origin, cmp.Or(err, journal.ErrTrimmed))
	}
	// The sinks are not open yet, so nothing is trimmed.
	sent := f.opts.Sent
	f.opts.Sent = func(string) (uint64, error) { return 0, nil }
	defer func() { f.opts.Sent = sent }()
	f.opts.Store.Delete(keyspace.Midway.Key())
	b := settle.Brought(unfinished, anchor)
	f.advance(p, b.LogTime)
	return cmp.Or(f.dispatch(p, b, dropped, next), f.opts.Store.Err())
}
