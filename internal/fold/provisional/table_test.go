package provisional

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"

	"replicator/internal/storage/store"
	"replicator/vclock"
)

func TestOnAFullDiskATableStaysInBoundedMemory(t *testing.T) {
	scratch, err := store.Open(filepath.Join(t.TempDir(), "overlay"), store.Options{NoSync: true, Spare: func() int64 { return 0 }})
	if err != nil {
		t.Fatal(err)
	}
	defer scratch.Close()
	table, value := Table{store: scratch}, make([]byte, 64<<10)
	for n := uint64(1); err == nil && n <= 2*unspilledBytes/uint64(len(value)); n++ {
		table.Put("rule", fmt.Appendf(nil, "%08d", n), vclock.Place{Stamp: 1, Dot: vclock.Dot{Seq: n}}, value)
		err = table.spill()
	}
	if held := scratch.Dirty(); !errors.Is(err, errNoRoom) || held < unspilledBytes || held > unspilledBytes+spillBytes {
		t.Fatalf("with %d bytes in memory, got %v", held, err)
	}
	table.empty()
	if err := table.spill(); err != nil || scratch.Dirty() > spillBytes {
		t.Errorf("an emptied table has %d bytes in memory, and gives %v", scratch.Dirty(), err)
	}
}
