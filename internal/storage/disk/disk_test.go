package disk_test

import (
	"errors"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"replicator/internal/storage/disk"
	"replicator/internal/storage/disk/memdisk"
)

func TestWriteFileLeavesOldOrNew(t *testing.T) {
	before, after := strings.Repeat("old", 500), strings.Repeat("new", 900)
	for seed := range uint64(200) {
		fs, rng, left := memdisk.New(1<<20), rand.New(rand.NewPCG(seed, 0)), seed%6
		if err := disk.WriteFile(fs, "/d/f", []byte(before)); err != nil {
			t.Fatal(err)
		}
		fs.Inject(func(string, string) error {
			if left == 0 {
				return memdisk.ErrCrashed
			}
			left--
			return nil
		})
		failed := disk.WriteFile(fs, "/d/f", []byte(after)) != nil
		got, err := disk.ReadFile(fs.Crash(rng), "/d/f")
		if err != nil || string(got) != after && (!failed || string(got) != before) {
			t.Fatalf("seed %d: read %d bytes, %v; the write failed: %t", seed, len(got), err, failed)
		}
	}
}

func TestLockIsExclusiveUntilClosed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	for range 2 {
		lock, err := disk.Lock(path)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := disk.Lock(path); !errors.Is(err, disk.ErrLocked) {
			t.Errorf("a second lock gave %v", err)
		}
		lock.Close()
	}
}
