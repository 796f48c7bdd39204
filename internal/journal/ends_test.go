package journal

import (
	"testing"

	"replicator/internal/journal/batch"
	"replicator/internal/journal/batch/batchtest"
	"replicator/internal/storage/disk/memdisk"
)

func TestOnlyTheEndOfAHeldBatchWithItsHashIsConfirmed(t *testing.T) {
	all, j := history(batchtest.Rand(1), 300), open(t, memdisk.New(1<<30), 1<<20)
	fill(t, j, all[:200], 3)
	for i, b := range all {
		dep := batch.Dep{Dot: b.Last(), ShortHash: b.Hash.Short()}
		if got := j.Confirms(dep); got != (i < 200) {
			t.Errorf("batch %d of 200 is confirmed: %t", i, got)
		}
		otherHash, otherNumber := dep, dep
		otherHash.ShortHash++
		otherNumber.Seq--
		if j.Confirms(otherHash) || j.Confirms(otherNumber) {
			t.Errorf("batch %d is confirmed with another hash or number", i)
		}
	}
}

func TestOnlyTheLatestEndsAreKept(t *testing.T) {
	e, b := ends{}, history(batchtest.Rand(1), 1)[0]
	for range 5 * keptEnds {
		b.First += uint64(b.Count)
		e.add(b)
	}
	if list := e[b.Origin]; len(list) < keptEnds || len(list) > 2*keptEnds || list[len(list)-1].seq != b.Last().Seq {
		t.Errorf("%d ends are kept", len(list))
	}
}
