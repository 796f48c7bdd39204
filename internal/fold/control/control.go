// Package control applies the control records that are not rules: what each one means to the fold,
// at its place in settled order.
package control

import (
	"replicator/internal/base/member"
	"replicator/internal/base/wire"
	"replicator/internal/fold"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/internal/journal/consumers"
	"replicator/internal/mesh/versions"
)

// ApplyConsumer stores a consumer's cursor.
func ApplyConsumer(tx fold.Tx, b *batch.Batch) error {
	if len(tx.Presence.Missing) == 0 {
		consumers.ForgetDeleted(tx.State, tx.Floor())
	}
	return consumers.Settle(tx.State, b, tx.Versions.InForce.Format >= 2)
}

// ApplyFrontier applies what a member says of its sources.
func ApplyFrontier(tx fold.Tx, b *batch.Batch) error {
	next, err := tx.Sources.With(b)
	if err != nil {
		return err
	}
	tx.SetSources(next)
	return nil
}

// Found begins a new mesh at the versions that all its founders opened with.
func Found(tx fold.Tx, j *journal.Journal) error {
	level, _, err := versions.Founding(j, tx.Roster.Members)
	if err != nil || level == tx.Versions.InForce {
		return err
	}
	next := tx.Versions.Begin(level)
	if err := next.Check(tx.Supports); err != nil {
		return err
	}
	return tx.SetVersions(next)
}

// ApplyVersions applies an announcement or a switch. It fails at a switch to what this program lacks.
func ApplyVersions(tx fold.Tx, b *batch.Batch) error {
	rec, err := versions.ReadRecord(b.Record())
	if err != nil {
		return err
	}
	next := tx.Versions.Apply(rec, member.Of(b.Origin), tx.Roster.Members)
	if err := next.Check(tx.Supports); err != nil {
		return err
	}
	if next.InForce != tx.Versions.InForce {
		tx.LogChange(tx.At, b.Origin.Region, rec.Author, wire.ChangeUpgrade, next.InForce.String())
	}
	return tx.SetVersions(next)
}
