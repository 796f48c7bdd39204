package datadir

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"replicator/internal/config"
	"replicator/internal/storage/disk"
	"replicator/internal/storage/disk/memdisk"
	"replicator/vclock"
)

func TestAnIdentityThatWasUsedOutlastsAPowerLoss(t *testing.T) {
	for seed := range uint64(16) {
		fs, rng := memdisk.New(1<<20), rand.New(rand.NewPCG(seed, 0))
		identify := func() (vclock.Origin, error) {
			d := &Dir{path: "/data", fs: fs}
			err := d.identify(config.Region{Name: "a"}, rng.Uint64)
			return d.Self, err
		}
		fs.Inject(func(op, _ string) error {
			return map[string]error{"syncdir": syscall.EIO}[op]
		})
		if _, err := identify(); err == nil {
			t.Fatal("a failed sync was overlooked")
		}
		fs.Inject(nil)
		used, err := identify()
		if err != nil {
			t.Fatal(err)
		}
		fs = fs.Crash(rng)
		if found, err := identify(); found != used || err != nil {
			t.Fatalf("seed %d: it ran as %v, and came back as %v: %v", seed, used, found, err)
		}
	}
}

func TestAnIdentityThatMisnamesItsSetsOfFilesIsDamaged(t *testing.T) {
	for name, c := range map[string]struct {
		present []int
		id      identity
		damaged bool
	}{
		"a new founder":                      {nil, identity{}, false},
		"a snapshot is being received":       {[]int{0, 1}, identity{}, false},
		"a replaced set is still there":      {[]int{0, 1, 2}, identity{Copy: 2, Stranded: []int{0}}, false},
		"a stranded set was given up":        {[]int{2}, identity{Copy: 2, Stranded: []int{0}}, false},
		"the set in use would be deleted":    {[]int{1}, identity{Copy: 3}, true},
		"the region would begin again":       {[]int{1}, identity{}, true},
		"a stranded set would be deleted":    {[]int{0, 2}, identity{Copy: 2, Stranded: []int{1}}, true},
		"a stranded set would be put to use": {[]int{2, 3}, identity{Copy: 2, Stranded: []int{2}}, true},
		"a stranded set is named twice":      {[]int{0, 1, 2}, identity{Copy: 2, Stranded: []int{1, 1}}, true},
	} {
		d := &Dir{path: t.TempDir(), fs: disk.OS{}}
		for _, n := range c.present {
			folder := d.strandedFolder(n)
			if err := errors.Join(os.MkdirAll(folder, 0o700), os.WriteFile(filepath.Join(folder, "base"), nil, 0o600)); err != nil {
				t.Fatal(err)
			}
		}
		if err := d.checkCopies(c.id); errors.As(err, new(*identityDamage)) != c.damaged {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
