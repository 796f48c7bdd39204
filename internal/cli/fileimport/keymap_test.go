package fileimport

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"replicator/internal/event/rows"
)

func TestAKeyMapThatSpillsToDiskAgreesWithAMap(t *testing.T) {
	seed := rand.Uint64()
	random := rand.New(rand.NewPCG(seed, 0))
	m, model := newKeyMap(8), map[rows.Key]uint64{}
	defer m.close()
	for range 10000 {
		k := rows.Draft{ID: strconv.Itoa(random.IntN(3000))}.Identity()
		if got, err := m.update(k, func(n uint64) uint64 { return n + 1 }); err != nil || got != model[k] {
			t.Fatalf("seed %d: got %d, %v; want %d", seed, got, err, model[k])
		}
		model[k]++
	}
	if len(m.memory) != 8 || len(m.levels) < 3 {
		t.Errorf("seed %d: %d keys on the heap, and %d levels", seed, len(m.memory), len(m.levels))
	}
}
