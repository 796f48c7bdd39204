package fold

import (
	"errors"

	"replicator/internal/base/member"
	"replicator/internal/fold/task"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/internal/mesh/sources"
)

// takeFrontier applies what a member says of its sources. The time up to here counts under what it said before.
func (f *Fold) takeFrontier(p *Progress, b *batch.Batch) error {
	next, err := p.Sources.With(b)
	if err != nil {
		return err
	}
	f.advanceWatermarks(p)
	f.setSources(p, next)
	return nil
}

func (f *Fold) setSources(p *Progress, table sources.Table) {
	p.Sources = table.Among(p.Roster.Members)
	p.Sources.Save(f.opts.Store)
	for _, j := range f.jobs {
		p.Limit(j.task)
	}
}

// Limit puts a task's watermark under the leases. A watermark does not store them,
// so a task needs this when it has been made, and when it has been started.
func (p Progress) Limit(t task.Task) {
	if timed, ok := t.(task.Watermarked); ok && timed.Watermark() != nil {
		timed.Watermark().SetFrontiers(p.Sources.For(t.Reads()))
	}
}

// Frontier returns a member's last lease in the journal, settled or not.
func (f *Fold) Frontier(of member.Member) (sources.Frontier, error) {
	p := f.Progress()
	table := p.Sources
	for r := f.opts.Journal.NewReader(p.Heads.Clock(), journal.Query{Stream: sources.Topic}); ; {
		b, err := r.Next()
		if errors.Is(err, journal.ErrTrimmed) && f.Progress().now > p.now {
			return f.Frontier(of)
		} else if b == nil {
			return table[of], err
		}
		table, err = table.With(b)
		if err != nil {
			return nil, err
		}
	}
}
