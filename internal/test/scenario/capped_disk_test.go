package scenario

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/storage/disk"
)

// smallDisks is a fleet whose regions have a max_disk, and fails the test if one ever takes more.
type smallDisks struct {
	*fleet
	peak atomic.Int64
}

// smallVolumes may name a directory in which a/ and b/ are empty file systems of the test's size. They then take the place of max_disk.
const smallVolumes = "REPLICATOR_SCENARIO_VOLUMES"

func startOnSmallDisks(t *testing.T, mib int) *smallDisks {
	f := &smallDisks{fleet: startCapped(t, "a b", 600)}
	f.eventually(f.healthy)
	for _, region := range f.regions {
		f.signal(region, syscall.SIGTERM)
		text, err := os.ReadFile(f.file(region))
		must(t, err)
		if volumes := os.Getenv(smallVolumes); volumes != "" {
			dir := filepath.Join(f.dir, region)
			must(t, os.CopyFS(filepath.Join(volumes, region), os.DirFS(dir)))
			must(t, os.RemoveAll(dir))
			must(t, os.Symlink(filepath.Join(volumes, region), dir))
		} else {
			must(t, os.WriteFile(f.file(region), fmt.Appendf(text, "max_disk: %dMiB\n", mib), 0o600))
		}
		f.serve(region)
	}
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		for ; t.Context().Err() == nil; time.Sleep(10 * time.Millisecond) {
			f.peak.Store(max(f.peak.Load(), f.used("a"), f.used("b")))
		}
	}()
	t.Cleanup(func() {
		<-watched
		t.Logf("at most %d KiB of %d MiB were used", f.peak.Load()>>10, mib)
		if f.peak.Load() > int64(mib)<<20 {
			t.Error("that is over the limit")
		}
	})
	return f
}

func (f *smallDisks) used(region string) (total int64) {
	// A file may be deleted at any moment, and then takes nothing.
	_ = filepath.WalkDir(filepath.Join(f.dir, region)+"/", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			size, _ := disk.Allocated(path)
			total += size
		}
		return nil
	})
	return total
}

func (f *smallDisks) ready(region string, want int) func() error {
	return func() error {
		req, err := http.NewRequestWithContext(f.t.Context(), http.MethodGet, "http://"+f.process(region).http+"/readyz", nil)
		must(f.t, err)
		resp, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
		must(f.t, err)
		defer resp.Body.Close()
		return unless(resp.StatusCode == want, "/readyz of %s gives %d, want %d", region, resp.StatusCode, want)
	}
}

// takesPublishes waits until both regions are ready, and have settled one more event each.
func (f *smallDisks) takesPublishes(before int) {
	for _, region := range f.regions {
		f.eventually(f.ready(region, 200))
		f.eventually(func() error {
			_, err := f.clients[region].Publish(f.t.Context(), "after", events(region))
			return err
		})
	}
	f.converge(before + len(f.regions))
}

func TestCappedJoinThatOutgrowsTheDiskPausesAndIsMendedByACommand(t *testing.T) {
	const join = "joins: {pairs: {left: {stream: s, types: [l], key: [subject]}, right: {stream: s, types: [r], key: [subject]}, within: 1h}}\n"
	for name, mend := range map[string]string{"without the join": "retention: 24h", "with a shorter retention": join + "retention: 2s"} {
		t.Run(name, func(t *testing.T) {
			atEachSize(t, func(t *testing.T, times int) {
				f := startOnSmallDisks(t, 16*times)
				f.apply(join)
				side := int(250 * math.Sqrt(float64(times)))
				var both []json.RawMessage
				for _, kind := range []string{"l", "r"} {
					for _, id := range numbered(kind, side) {
						both = append(both, eventWith(id, "type", kind, "subject", "hot"))
					}
				}
				f.publish("a", "s", both)
				for _, region := range f.regions {
					f.eventually(f.alarmed(region, "fold-paused", "join.pairs"))
					f.eventually(f.ready(region, 503))
				}
				f.signal("a", syscall.SIGTERM).wantExit(t, 0)
				f.signal("b", syscall.SIGKILL)
				for _, region := range f.regions {
					f.serve(region)
				}
				for _, region := range f.regions {
					f.eventually(f.alarmed(region, "fold-paused", "join.pairs"))
					if matches, _ := f.page(region, "join.pairs", client.Query{Limit: 10}); len(matches) != 10 || len(f.ids(region, "s", client.Query{})) != 2*side {
						t.Errorf("%s does not serve reads while it is paused", region)
					}
				}

				f.apply(mend)
				f.takesPublishes(2 * side)
				for _, region := range f.regions {
					f.eventually(f.alarmed(region, "results-shed"))
				}
				var digests [2]client.Digest
				for i, region := range f.regions {
					all, err := f.clients[region].Digests(t.Context())
					must(t, err)
					digests[i] = all["join.pairs"]
				}
				if digests[0] != digests[1] || digests[0].Events != uint64(side*side) {
					t.Errorf("the regions have computed %v, want %d matches under one digest", digests, side*side)
				}
			})
		})
	}
}

func TestCappedRegionsThatFilledTheirSharesWithKeyedWritesHealByThemselves(t *testing.T) {
	for name, size := range map[string]int{"small events": 0, "events that compress well": 4000} {
		t.Run(name, func(t *testing.T) {
			atEachSize(t, func(t *testing.T, times int) {
				f := startOnSmallDisks(t, 40*times)
				f.apply(cancelWins)
				f.eventually(f.healthy)
				f.isolate("a")
				total, data := 0, fmt.Sprintf("%q", strings.Repeat("x", size))
				for region, kind := range map[string]string{"a": "cancelled", "b": "changed"} {
					total += f.fillShare(region, func(key string) []json.RawMessage { return keyedWrite(region+key, kind, key, data) }, 50*times)
				}
				// The share is as used up after a restart.
				f.signal("b", syscall.SIGKILL)
				f.serve("b")
				_, err := f.clients["b"].Publish(t.Context(), "orders", bulky(20_000, numbered("more", 50*times)...))
				wantRefusal(t, err, 503, "share of the disk")

				f.isolate("")
				f.converge(total)
				f.takesPublishes(total)
				for _, region := range f.regions {
					if strings.Contains(f.process(region).output(), "fold-paused") {
						t.Errorf("the fold of %s had to pause", region)
					}
				}
				t.Logf("%d events", total)
			})
		})
	}
}

// fillShare writes one key after another until it is refused, and returns how many.
func (f *smallDisks) fillShare(region string, write func(key string) []json.RawMessage, atOnce int) (written int) {
	for ; ; written += atOnce {
		var batch []json.RawMessage
		for _, key := range numbered(fmt.Sprint(written, "-"), atOnce) {
			batch = append(batch, write(key)...)
		}
		if _, err := f.clients[region].Publish(f.t.Context(), "orders", batch); err != nil {
			wantRefusal(f.t, err, 503, "share of the disk")
			must(f.t, f.ready(region, 503)())
			return written
		}
	}
}
