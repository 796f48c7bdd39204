package datadir

import (
	"math/rand/v2"
	"syscall"
	"testing"

	"replicator/internal/config"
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
