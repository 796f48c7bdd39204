package fold

import (
	"replicator/internal/base/member"
	"replicator/internal/base/wire"
	"replicator/internal/journal/batch"
	"replicator/internal/mesh/versions"
)

// takeVersions applies an announcement or a switch. The tasks are made anew for new semantics.
func (f *Fold) takeVersions(p *Progress, b *batch.Batch) error {
	rec, err := versions.ReadRecord(b.Record())
	if err != nil {
		return err
	}
	before := p.Versions.InForce
	p.Versions = p.Versions.Apply(rec, member.Of(b.Origin), p.Roster.Members)
	if err := p.Versions.Check(f.opts.Supports.OrSupported()); err != nil {
		return err
	}
	if p.Versions.InForce != before {
		f.noteChange(b.Stamp, b.Origin.Region, rec.Author, wire.ChangeUpgrade, p.Versions.InForce.String())
	}
	p.Versions.Save(f.opts.Store)
	if p.Versions.InForce.Semantics == before.Semantics {
		return nil
	}
	return f.changeJobs(p, p.Rules.Rules)
}
