package sim

import (
	"errors"
	"path/filepath"
	"syscall"
	"testing"

	"replicator/internal/storage/disk/memdisk"
	"replicator/internal/storage/store"
)

func TestATornCommitIsLostAndOneThatWasSyncedIsKept(t *testing.T) {
	for written := 0; written <= checksumAt; written++ {
		n, path := newWorld(Options{Seed: 1}, t.TempDir()).nodes[0], filepath.Join(t.TempDir(), "state.db")
		opts := store.Options{NoSync: true, MapSize: 1 << 20, Commit: n.commitState}
		s, err := store.Open(path, opts)
		if err != nil {
			t.Fatal(err)
		}
		s.Put([]byte("k"), []byte("synced"))
		synced := s.Sync()
		n.disk = diskFaults{failure: memdisk.ErrCrashed, op: stateSync}
		s.Put([]byte("k"), []byte("torn"))
		if torn := errors.Join(s.Sync(), s.Close()); synced != nil || !errors.Is(torn, memdisk.ErrCrashed) {
			t.Fatalf("the commits gave %v and %v", synced, torn)
		}
		if err := tear(path, n.unsynced[path], written); err != nil {
			t.Fatal(err)
		}
		if got := reopened(t, n, path); got != "synced" {
			t.Errorf("with %d bytes of the commit record, the store has %q", written, got)
		}
	}
}

func TestWhatAStoreFindsAfterAFailedFsyncOutlastsALossOfPower(t *testing.T) {
	for seed := range uint64(8) {
		n, path := newWorld(Options{Seed: seed}, t.TempDir()).nodes[0], filepath.Join(t.TempDir(), "state.db")
		s, err := store.Open(path, store.Options{NoSync: true, MapSize: 1 << 20, Commit: n.commitState})
		if err != nil {
			t.Fatal(err)
		}
		n.disk = diskFaults{failure: syscall.EIO, op: stateSync}
		s.Put([]byte("k"), []byte("cached"))
		if err := errors.Join(s.Sync(), s.Close()); !errors.Is(err, syscall.EIO) {
			t.Fatalf("the commit gave %v", err)
		}
		found := reopened(t, n, path)
		n.losePower()
		if kept := reopened(t, n, path); found != "cached" || kept != found {
			t.Errorf("the store had %q after the restart, and %q after the loss of power", found, kept)
		}
	}
}

// reopened returns what a new process finds under the key k.
func reopened(t *testing.T, n *node, path string) string {
	t.Helper()
	n.powerOn()
	s, err := store.Open(path, store.Options{NoSync: true, MapSize: 1 << 20, Commit: n.commitState})
	if err != nil {
		t.Fatal(err)
	}
	value, _ := s.Get([]byte("k"))
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	return string(value)
}
