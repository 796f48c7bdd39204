package scenario

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/base/clock"
	"replicator/internal/node"
	"replicator/internal/storage/disk"
	"replicator/internal/storage/disk/memdisk"
)

// disks gives each region a disk that loses what was not synced.
type disks map[string]*memdisk.FS

func (d disks) tune(o *node.Options) {
	if d[o.Config.Name] == nil {
		d[o.Config.Name] = memdisk.New(1 << 30)
	}
	o.Seams.FS = d[o.Config.Name]
}

// holdSync stops the first sync of a file that holds text, until release gives its result.
func holdSync(t *testing.T, d *memdisk.FS, text string) (held <-chan struct{}, release chan<- error) {
	reached, result := make(chan struct{}), make(chan error, 1)
	var used atomic.Bool
	d.Inject(func(op, path string) error {
		if op != "sync" {
			return nil
		}
		if data, err := disk.ReadFile(d, path); err != nil || !bytes.Contains(data, []byte(text)) || used.Swap(true) {
			return err
		}
		close(reached)
		select {
		case err := <-result:
			return err
		case <-t.Context().Done():
			return nil
		}
	})
	return reached, result
}

// failure waits until a region has stopped by itself, and returns why.
func (m *mesh) failure(region string) error {
	m.t.Helper()
	m.eventually(func() error {
		select {
		case <-m.Node(region).Done():
			return nil
		default:
			return fmt.Errorf("%s still runs", region)
		}
	})
	return m.Stop(region)
}

func TestAResendIsADuplicateOnlyOnceTheFirstCopyIsDurable(t *testing.T) {
	d := disks{}
	m := start(t, "a b", d.tune)
	held, release := holdSync(t, d["a"], "payments")
	ctx, cutOff := context.WithCancel(t.Context())
	go func() {
		defer cutOff()
		select {
		case <-held:
		case <-ctx.Done():
		}
	}()
	if _, err := m.clients["a"].Publish(ctx, "payments", events("x")); !errors.Is(err, context.Canceled) {
		t.Fatalf("the first publish ended with %v before its sync", err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if receipt, err := m.clients["a"].Publish(ctx, "payments", events("x")); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("the resend got %+v, %v before the first copy was durable", receipt, err)
	}
	for _, region := range m.regions {
		wantIDs(t, "visible before the sync in "+region, m.ids(region, "payments", client.Query{}))
	}
	release <- nil
	wantReceipt(t, m.publish("a", "payments", events("x")), 0, 1)
	m.converge(1)
	wantIDs(t, "in b", m.ids("b", "payments", client.Query{}), "x")
}

func TestAFailedFsyncStopsTheRegion(t *testing.T) {
	d := disks{}
	m := start(t, "a b", d.tune)
	m.publish("a", "s", events("before"))
	_, release := holdSync(t, d["a"], "payments")
	release <- syscall.EIO
	_, err := m.clients["a"].Publish(t.Context(), "payments", events("x"))
	wantRefusal(t, err, 503, "may or may not be stored")
	if err := m.failure("a"); !errors.Is(err, syscall.EIO) {
		t.Fatalf("a stopped with %v, want the disk's error", err)
	}
	wantIDs(t, "shipped without a sync", m.ids("b", "payments", client.Query{}))

	d["a"] = d["a"].Crash(rand.New(rand.NewPCG(1, 1)))
	must(t, m.Restart("a"))
	m.publish("a", "payments", events("x"))
	m.converge(2)
}

func TestCrashesUnderLoadLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { crashUnderLoad(t, seed) })
	}
}

func crashUnderLoad(t *testing.T, seed uint64) {
	d, rng := disks{}, rand.New(rand.NewPCG(seed, 0))
	m := start(t, "a b c", d.tune, segmentSize(16<<10))
	var stop atomic.Bool
	var writers sync.WaitGroup
	t.Cleanup(writers.Wait)
	acknowledged := make([][]string, 3)
	for w := range acknowledged {
		writers.Go(func() { acknowledged[w] = m.writeUntil(&stop, rand.New(rand.NewPCG(seed, uint64(w+1))), w) })
	}

	earlier := map[string][]byte{}
	for range 10 {
		region := m.regions[rng.IntN(3)]
		m.clock.push(2 * time.Second) // so that checkpoints fall between the crashes
		old, writesLeft := d[region], atomic.Int64{}
		writesLeft.Store(1 + rng.Int64N(40))
		old.Inject(func(op, _ string) error {
			if op == "open" || op == "readat" || op == "space" || writesLeft.Add(-1) > 0 {
				return nil
			}
			return memdisk.ErrCrashed
		})
		if err := m.failure(region); !errors.Is(err, memdisk.ErrCrashed) {
			t.Fatalf("%s stopped with %v", region, err)
		}
		d[region] = old.Crash(rng)
		for _, name := range []string{"dedup.db", "state.db"} {
			turnBack(t, rng, filepath.Join(m.DataDir(region), name), earlier)
		}
		must(t, m.Restart(region))
	}
	stop.Store(true)
	writers.Wait()

	want := sorted(slices.Concat(acknowledged...))
	m.converge(len(want))
	order := m.ids("a", "s", client.Query{Settled: true})
	wantIDs(t, "settled", sorted(order), want...)
	for _, region := range m.regions {
		wantIDs(t, "settled in "+region, m.ids(region, "s", client.Query{Settled: true}), order...)
		wantIDs(t, "live in "+region, sorted(m.ids(region, "s", client.Query{})), want...)
		wantReceipt(t, m.publish(region, "s", events(want...)), 0, len(want))
	}
}

// writeUntil sends each request to one region after another until it is
// acknowledged, and some to a second region as well.
func (m *mesh) writeUntil(stop *atomic.Bool, rng *rand.Rand, writer int) (acknowledged []string) {
	ctx := m.t.Context()
	for n := 0; !stop.Load(); n++ {
		ids := numbered(fmt.Sprintf("w%d-%d", writer, n), 1+rng.IntN(8))
		for copies := 1 + rng.IntN(5)/4; copies > 0; {
			if _, err := m.clients[m.regions[rng.IntN(len(m.regions))]].Publish(ctx, "s", events(ids...)); err == nil {
				copies--
			}
			if clock.Sleep(ctx, m.clock, 5*time.Millisecond) != nil {
				return nil
			}
		}
		acknowledged = append(acknowledged, ids...)
	}
	return acknowledged
}

// turnBack leaves a file, deletes it, or puts an earlier copy in its place. That
// stands in for a crash of bbolt, which needs the machine's disk.
func turnBack(t *testing.T, rng *rand.Rand, path string, earlier map[string][]byte) {
	t.Helper()
	current, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		must(t, err)
	}
	switch choice := rng.IntN(4); {
	case choice == 0:
		must(t, os.RemoveAll(path))
	case choice < 3 && earlier[path] != nil:
		must(t, os.WriteFile(path, earlier[path], 0o600))
	}
	earlier[path] = current
}

func TestDamageInASealedSegmentIsNeverServedOrSpread(t *testing.T) {
	m := start(t, "a b", segmentSize(8<<10))
	m.Partition("a", "b")
	ids := numbered("e", 40)
	for _, id := range ids {
		m.publish("a", "s", bulky(1000, id))
	}
	must(t, m.Stop("a"))
	path := segments(t, m.DataDir("a"))[1]
	flipBit(t, path, 4000)
	m.Heal()
	err := m.Restart("a")
	if err == nil {
		err = m.failure("a")
	}
	if err == nil || !containsAll(err.Error(), []string{path, "at offset"}) {
		t.Fatalf("a ended with %v, want the file and offset of the damage", err)
	}
	spread := m.ids("b", "s", client.Query{})
	wantIDs(t, "spread to b", spread, ids[:min(len(spread), 12)]...)

	flipBit(t, path, 4000)
	must(t, m.Restart("a"))
	m.converge(len(ids))
}
