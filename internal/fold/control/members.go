package control

import (
	"replicator/internal/base/codec"
	"replicator/internal/base/member"
	"replicator/internal/base/wire"
	"replicator/internal/fold"
	"replicator/internal/journal/batch"
	"replicator/internal/mesh/membership"
	"replicator/internal/storage/keyspace"
)

// ApplyMembers applies an addition, or one survivor's fence.
func ApplyMembers(tx fold.Tx, b *batch.Batch) error {
	rec, err := membership.ReadRecord(b.Record())
	if err != nil {
		return err
	}
	next := tx.Roster.Apply(rec, member.Of(b.Origin), tx.At)
	logMembers(tx, b, rec, tx.Roster.Members, next.Members)
	return tx.SetRoster(next)
}

// logMembers logs what a record did to the members. A removal takes effect at the
// last survivor's fence, so who asked for it is kept from the first fence that says.
func logMembers(tx fold.Tx, b *batch.Batch, rec membership.Record, before, after member.Set) {
	if rec.Addition != nil {
		if len(after) > len(before) {
			tx.LogChange(tx.At, b.Origin.Region, rec.Addition.Author, wire.ChangeRegionAdded, rec.Addition.Region)
		}
		return
	}
	for _, m := range before.Meet(rec.Fence.Lost) {
		if _, asked := tx.State.Get(removerKey(m)); !asked && rec.Fence.Author != "" && before.Has(member.Of(b.Origin)) {
			var w codec.Writer
			w.Text(b.Origin.Region)
			w.Text(rec.Fence.Author)
			tx.State.Put(removerKey(m), w)
		}
	}
	for _, m := range before.Without(after) {
		var region, author string
		if data, asked := tx.State.Get(removerKey(m)); asked {
			r := codec.NewReader(data)
			region, author = r.Text(), r.Text()
			tx.State.Delete(removerKey(m))
		}
		tx.LogChange(tx.At, region, author, wire.ChangeRegionRemoved, m.Region)
	}
}

func removerKey(m member.Member) []byte {
	key := keyspace.Removers.Key()
	key.Member(m)
	return key
}
