package identities

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"replicator/dedup"
	"replicator/vclock"
)

// BenchmarkAdd does the background work on the same goroutine, so its time per
// identity is the whole cost, less fsync.
func BenchmarkAdd(b *testing.B) {
	for _, size := range []struct {
		name      string
		n, copies int
		opts      dedup.Options
	}{
		{"3M", 3_000_000, 1, dedup.Options{}},
		{"10M", 10_000_000, 1, dedup.Options{}},
		{"3M-all-twins", 3_000_000, 2, dedup.Options{}},
		{"3M-no-cache", 3_000_000, 1, dedup.Options{FilterCache: 1}},
	} {
		b.Run(size.name, func(b *testing.B) {
			for range b.N {
				benchmarkAdd(b, size.n, size.n/size.copies, size.opts)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*size.n), "ns/id")
		})
	}
}

func benchmarkAdd(b *testing.B, n, distinct int, opts dedup.Options) {
	path := filepath.Join(b.TempDir(), "dedup.db")
	x := open(b, path, opts)
	ids := idRange(0, 500)
	var held vclock.Clock
	for i := 0; i < n; i += len(ids) {
		for j := range ids {
			ids[j] = idOf((i + j) % distinct)
		}
		first := placeOf(i/len(ids)%3, 0, i*3000)
		first.Seq = held.Get(first.Origin) + 1
		must(b, x.Add("usage", ids, first))
		held = held.With(batch{ids: ids, first: first}.last())
		must(b, x.Commit(held))
		drain(b, x)
	}
	b.StopTimer()
	defer b.StartTimer()
	runtime.GC()
	var mem runtime.MemStats
	runtime.ReadMemStats(&mem)
	b.ReportMetric(float64(mem.HeapAlloc)/(1<<20), "heap-MiB")
	must(b, x.Close())
	info, err := os.Stat(path)
	must(b, err)
	b.ReportMetric(float64(info.Size())/float64(n), "disk-B/id")
	start := time.Now()
	must(b, open(b, path, dedup.Options{}).Close())
	b.ReportMetric(time.Since(start).Seconds()*1000, "open-ms")
}

func BenchmarkTwinsWhenNone(b *testing.B) {
	x := open(b, filepath.Join(b.TempDir(), "dedup.db"), dedup.Options{})
	must(b, x.Add("usage", idRange(0, 500), placeOf(0, 1, 1)))
	for b.Loop() {
		if twins, err := x.Twins(testOrigins[0], 1, 500); err != nil || twins != nil {
			b.Fatal(twins, err)
		}
	}
}
