package cluster

import (
	"bytes"
	"testing"

	"replicator/internal/journal/batch"
	"replicator/vclock"
)

func TestAnEntryMustExtendTheChain(t *testing.T) {
	tick := func(held batch.Heads, stamp vclock.Stamp) *batch.Batch {
		b, err := batch.Build(batch.Draft{Kind: batch.Tick}, batch.Author{Origin: vclock.Origin{Region: "eu", Incarnation: 1}, Held: held}, stamp)
		if err != nil {
			t.Fatal(err)
		}
		return b
	}
	first := tick(nil, 1)
	held := batch.Heads(nil).With(first)
	second := tick(held, 2)
	flipped := bytes.Clone(second.Raw)
	flipped[10] ^= 1
	for name, c := range map[string]struct {
		entry    []byte
		batches  int
		rejected bool
	}{
		"the next":        {entry: second.Raw, batches: 1},
		"one that's held": {entry: first.Raw},
		"a gap":           {entry: tick(held.With(second), 3).Raw, rejected: true},
		"another history": {entry: tick(batch.Heads(nil).With(tick(nil, 5)), 6).Raw, rejected: true},
		"a flipped bit":   {entry: flipped, rejected: true},
		"half of it":      {entry: bytes.Repeat(second.Raw, 2), rejected: true},
	} {
		if batches, err := decodeBatches(c.entry, held, nil); len(batches) != c.batches || (err != nil) != c.rejected {
			t.Errorf("%s: %d batches, %v", name, len(batches), err)
		}
	}
}
