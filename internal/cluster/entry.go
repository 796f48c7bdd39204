package cluster

import (
	"encoding/binary"
	"fmt"
	"slices"

	"replicator/internal/journal/batch"
)

// An entry is the term in which its commit was built, and then the batches.
const termBytes = 8

func encodeEntry(term uint64, batches []*batch.Batch) []byte {
	size := termBytes
	for _, b := range batches {
		size += len(b.Raw)
	}
	data := binary.BigEndian.AppendUint64(make([]byte, 0, size), term)
	for _, b := range batches {
		data = append(data, b.Raw...)
	}
	return data
}

// decodeBatches checks the hashes too, so that nothing that changed on its way is stored.
func decodeBatches(data []byte, held batch.Heads, cuts batch.Cuts) (batches []*batch.Batch, err error) {
	for len(data) > 0 {
		b, err := batch.Decode(data)
		if err != nil {
			return nil, err
		}
		batches = append(batches, b)
		data = data[len(b.Raw):]
	}
	// Raft repeats entries that the journal has: after a start, and after a copy that is ahead of the log.
	if !slices.ContainsFunc(batches, func(b *batch.Batch) bool { return !held.Has(cuts.Clamp(b.Last())) }) {
		return nil, nil
	}
	for _, b := range batches {
		if h := held.Of(b.Origin); b.First != h.Seq+1 || b.Hash != batch.Chain(h.Hash, b.Sum()) {
			return nil, fmt.Errorf("batch %d of %s does not extend the history that this node holds, which ends at %d", b.First, b.Origin, h.Seq)
		}
		held = held.With(b)
	}
	return batches, nil
}
