// Package control applies the control records that are not rules: what each one means to the fold,
// at its place in settled order.
package control

import (
	"replicator/internal/base/member"
	"replicator/internal/base/wire"
	"replicator/internal/fold"
	"replicator/internal/journal/batch"
	"replicator/internal/journal/consumers"
	"replicator/internal/mesh/versions"
)

// ApplyConsumer stores a consumer's cursor.
func ApplyConsumer(s fold.Step, b *batch.Batch) error { return consumers.Settle(s.State, b) }

// ApplyFrontier applies what a member says of its sources.
func ApplyFrontier(s fold.Step, b *batch.Batch) error {
	next, err := s.Sources.With(b)
	if err != nil {
		return err
	}
	s.SetSources(next)
	return nil
}

// ApplyVersions applies an announcement or a switch. It fails at a switch to what this program lacks.
func ApplyVersions(s fold.Step, b *batch.Batch) error {
	rec, err := versions.ReadRecord(b.Record())
	if err != nil {
		return err
	}
	next := s.Versions.Apply(rec, member.Of(b.Origin), s.Roster.Members)
	if err := next.Check(s.Supports); err != nil {
		return err
	}
	if next.InForce != s.Versions.InForce {
		s.LogChange(b.Stamp, b.Origin.Region, rec.Author, wire.ChangeUpgrade, next.InForce.String())
	}
	return s.SetVersions(next)
}
