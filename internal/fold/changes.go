package fold

import (
	"cmp"
	"encoding/binary"

	"replicator/internal/base/codec"
	"replicator/internal/base/member"
	"replicator/internal/base/wire"
	"replicator/internal/journal/batch"
	"replicator/internal/mesh/membership"
	"replicator/internal/storage/keyspace"
	"replicator/internal/storage/store"
	"replicator/vclock"
)

// noteChange adds to the list of the changes that took effect, which outlives the journal.
func (f *Fold) noteChange(at vclock.Stamp, region, author, kind, subject string) {
	var count uint64
	if data, found := f.opts.Store.Get(keyspace.Changes.Key()); found {
		count = binary.BigEndian.Uint64(data)
	}
	var w codec.Writer
	w.Stamp(at)
	for _, text := range []string{region, author, kind, subject} {
		w.Text(text)
	}
	f.opts.Store.Put(changeKey(count+1), w)
	f.opts.Store.Put(keyspace.Changes.Key(), binary.BigEndian.AppendUint64(nil, count+1))
}

func changeKey(number uint64) []byte {
	return binary.BigEndian.AppendUint64(keyspace.Changes.Key(), number)
}

// Changes returns up to limit changes, from the one with the given number on. The first is 1.
func (v View) Changes(from uint64, limit int) (changes []wire.Change, err error) {
	v.State.Scan(changeKey(from), store.PrefixEnd(keyspace.Changes.Key()), func(key, value []byte) bool {
		r := codec.NewReader(value)
		changes = append(changes, wire.Change{
			Number: binary.BigEndian.Uint64(key[1:]), Time: r.Stamp().Time(), Region: r.Text(), Author: r.Text(), Kind: r.Text(), Subject: r.Text(),
		})
		err = r.Close()
		return err == nil && len(changes) < limit
	})
	return changes, cmp.Or(err, v.State.Err())
}

// noteMembers notes what a record did to the members. A removal takes effect at the
// last survivor's fence, so who asked for it is kept from the first fence that says.
func (f *Fold) noteMembers(b *batch.Batch, rec membership.Record, before, after member.Set) {
	if rec.Addition != nil {
		if len(after) > len(before) {
			f.noteChange(b.Stamp, b.Origin.Region, rec.Addition.Author, wire.ChangeRegionAdded, rec.Addition.Region)
		}
		return
	}
	for _, m := range before.Meet(rec.Fence.Lost) {
		if _, asked := f.opts.Store.Get(removerKey(m)); !asked && rec.Fence.Author != "" && before.Has(member.Of(b.Origin)) {
			var w codec.Writer
			w.Text(b.Origin.Region)
			w.Text(rec.Fence.Author)
			f.opts.Store.Put(removerKey(m), w)
		}
	}
	for _, m := range before.Without(after) {
		var region, author string
		if data, asked := f.opts.Store.Get(removerKey(m)); asked {
			r := codec.NewReader(data)
			region, author = r.Text(), r.Text()
			f.opts.Store.Delete(removerKey(m))
		}
		f.noteChange(b.Stamp, region, author, wire.ChangeRegionRemoved, m.Region)
	}
}

func removerKey(m member.Member) []byte {
	key := keyspace.Removers.Key()
	key.Member(m)
	return key
}
