package cli

import (
	"hash/maphash"

	"replicator/client"
	"replicator/internal/base/jsonout"
	"replicator/internal/event"
)

// sentBits is the size of a sentFilter: 16 MiB. After ten million rows, it takes one in 200 of others' events for the load's.
const sentBits = 1 << 27

// A sentFilter is a Bloom filter of identities, which tells a load's reports from those of other publishers.
type sentFilter struct {
	seed  maphash.Seed
	words []uint64
}

func newSentFilter() *sentFilter {
	return &sentFilter{maphash.MakeSeed(), make([]uint64, sentBits/64)}
}

func (f *sentFilter) hash(raw []byte) uint64 {
	e := event.View(raw)
	return maphash.Comparable(f.seed, e.Identity())
}

// hashOfReport is the hash of the event that a report is about.
func (f *sentFilter) hashOfReport(r client.Report) uint64 {
	return f.hash(jsonout.Object{}.Text("id", r.ID).Text("source", r.Source).Close())
}

func (f *sentFilter) bits(hash uint64) (bits [4]uint64) {
	for i := range bits {
		bits[i] = (hash + uint64(i)*(hash>>32|1)) % sentBits
	}
	return bits
}

func (f *sentFilter) add(raw []byte) {
	for _, bit := range f.bits(f.hash(raw)) {
		f.words[bit/64] |= 1 << (bit % 64)
	}
}

func (f *sentFilter) has(hash uint64) bool {
	for _, bit := range f.bits(hash) {
		if f.words[bit/64]&(1<<(bit%64)) == 0 {
			return false
		}
	}
	return true
}
