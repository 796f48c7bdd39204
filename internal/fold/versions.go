package fold

import (
	"replicator/internal/batch"
	"replicator/internal/versions"
)

// takeVersions applies an announcement or a switch. The tasks are made anew for new semantics.
func (f *Fold) takeVersions(p *Progress, b *batch.Batch) error {
	rec, err := versions.ReadRecord(b.Record())
	if err != nil {
		return err
	}
	before := p.Versions.InForce
	p.Versions = p.Versions.Apply(rec, b.Origin.Member(), p.Roster.Members)
	if err := p.Versions.Check(f.opts.Supports.OrSupported()); err != nil {
		return err
	}
	if p.Versions.Save(f.opts.Store); p.Versions.InForce.Semantics == before.Semantics {
		return nil
	}
	return f.changeJobs(p, p.Rules.Rules)
}
