package fold

import (
	"cmp"
	"encoding/binary"

	"replicator/internal/base/codec"
	"replicator/internal/base/wire"
	"replicator/internal/storage/keyspace"
	"replicator/internal/storage/store"
	"replicator/vclock"
)

// LogChange adds to the list of the changes that took effect, which outlives the journal.
func (tx Tx) LogChange(at vclock.Stamp, region, author, kind, subject string) {
	var count uint64
	if data, found := tx.State.Get(keyspace.Changes.Key()); found {
		count = binary.BigEndian.Uint64(data)
	}
	var w codec.Writer
	w.Stamp(at)
	for _, text := range []string{region, author, kind, subject} {
		w.Text(text)
	}
	tx.State.Put(changeKey(count+1), w)
	tx.State.Put(keyspace.Changes.Key(), binary.BigEndian.AppendUint64(nil, count+1))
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
