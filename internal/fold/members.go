package fold

import (
	"replicator/internal/base/member"
	"replicator/internal/fold/task"
	"replicator/internal/journal/batch"
	"replicator/internal/mesh/membership"
)

// takeMembers applies a change of members. Watermarks wait for the new members
// from here on, and no longer for the removed.
func (f *Fold) takeMembers(p *Progress, b *batch.Batch) error {
	rec, err := membership.ReadRecord(b.Record())
	if err != nil {
		return err
	}
	before := p.Roster
	p.Roster = p.Roster.Apply(rec, member.Of(b.Origin), b.Stamp)
	f.noteMembers(b, rec, before.Members, p.Roster.Members)
	if p.Roster.Epoch == before.Epoch {
		return nil
	}
	f.advanceWatermarks(p)
	for _, j := range f.jobs {
		if task, ok := j.task.(task.Watermarked); ok {
			task.Watermark().SetMembers(p.Roster.Members.Regions(), p.now)
		}
	}
	if len(p.Sources) > 0 {
		f.setSources(p, p.Sources)
	}
	return f.changeJobs(p, p.Rules.Rules)
}
