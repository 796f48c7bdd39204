package scenario

import (
	"encoding/json"
	"errors"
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

// whileFolding is eventually, with new patience each time that a fold gets further. How long ten times
// the work takes depends on the machine.
func (f *smallDisks) whileFolding(check func() error) {
	f.t.Helper()
	for done := false; !done; {
		before := f.folded()
		f.eventually(func() error {
			err := check()
			done = err == nil
			if done || f.folded() != before {
				return nil
			}
			return err
		})
		time.Sleep(50 * time.Millisecond)
	}
}

// folded counts the events that the regions have settled or derived.
func (f *smallDisks) folded() (events uint64) {
	for _, region := range f.regions {
		settled, ofEvents := f.clients[region].Digest(f.t.Context())
		derived, ofStreams := f.clients[region].Digests(f.t.Context())
		must(f.t, errors.Join(ofEvents, ofStreams))
		events += settled.Events
		for _, digest := range derived {
			events += digest.Events
		}
	}
	return events
}

// takesPublishes waits until both regions are ready, and have settled one more event each.
func (f *smallDisks) takesPublishes(before int) {
	for _, region := range f.regions {
		f.whileFolding(f.ready(region, 200))
		f.whileFolding(func() error {
			_, err := f.clients[region].Publish(f.t.Context(), "after", events(region))
			return err
		})
	}
	for _, region := range f.regions {
		f.whileFolding(func() error {
			digest, err := f.clients[region].Digest(f.t.Context())
			return errors.Join(err, unless(digest.Events >= uint64(before+len(f.regions)), "%s has settled %d events", region, digest.Events))
		})
	}
	f.converge(before + len(f.regions))
}

// waitForPause waits until both regions are paused, say what takes the space, and are not ready.
func (f *smallDisks) waitForPause(culprit string) {
	f.t.Helper()
	for _, region := range f.regions {
		f.whileFolding(f.alarmed(region, "fold-paused", culprit))
		f.eventually(f.ready(region, 503))
	}
}

// mend applies rules, and waits until the fold has come to them.
func (f *smallDisks) mend(document string) {
	f.t.Helper()
	f.whileFolding(func() error {
		change, err := f.clients["a"].ApplyRules(f.t.Context(), []byte(document), client.ApplyOptions{Timeout: time.Second})
		must(f.t, err)
		return unless(change.State != client.RulesPending, "the rules are not in force")
	})
}

// wantOneDigest requires that both regions have computed the same events of a derived stream, and returns how many.
func (f *smallDisks) wantOneDigest(stream string) int {
	f.t.Helper()
	var digests [2]client.Digest
	for i, region := range f.regions {
		all, err := f.clients[region].Digests(f.t.Context())
		must(f.t, err)
		digests[i] = all[stream]
	}
	if digests[0] != digests[1] {
		f.t.Errorf("the regions have computed %v of %s", digests, stream)
	}
	return int(digests[0].Events)
}

func TestCappedJoinThatOutgrowsTheDiskPausesAndIsMendedByACommand(t *testing.T) {
	const join = "joins: {pairs: {left: {stream: s, types: [l], key: [subject]}, right: {stream: s, types: [r], key: [subject]}, within: 1s}}\n"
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
				f.waitForPause("join.pairs")
				f.signal("a", syscall.SIGTERM).wantExit(t, 0)
				f.signal("b", syscall.SIGKILL)
				// A rebuild comes to the same place, and must not keep the region from starting.
				// It shows no progress to wait by, so only the smaller size has one.
				if times == 1 {
					must(t, os.Remove(filepath.Join(f.dir, "b", "state.db")))
				}
				for _, region := range f.regions {
					f.serve(region)
				}
				f.waitForPause("join.pairs")
				for _, region := range f.regions {
					if matches, _ := f.page(region, "join.pairs", client.Query{Limit: 10}); len(matches) != 10 || len(f.ids(region, "s", client.Query{})) != 2*side {
						t.Errorf("%s does not serve reads while it is paused", region)
					}
				}

				f.mend(mend)
				f.takesPublishes(2 * side)
				for _, region := range f.regions {
					f.eventually(f.alarmed(region, "results-shed"))
				}
				if matches := f.wantOneDigest("join.pairs"); matches != side*side {
					t.Errorf("got %d matches, want %d", matches, side*side)
				}
			})
		})
	}
}

func TestCappedWindowWhoseStateOutgrowsTheDiskIsMendedByRemovingIt(t *testing.T) {
	atEachSize(t, func(t *testing.T, times int) {
		f := startOnSmallDisks(t, 8*times)
		// Each aggregate keeps the text, so the state is far larger than the share reckons.
		f.apply("windows: {open: {stream: s, key: [subject], calendar: {unit: year}, aggregates: {" +
			strings.Join(strings.Fields("a b c d e f g h"), ": latest(data.text), ") + ": latest(data.text)}}}")
		total, data := 300*times, fmt.Sprintf(`{"text":%q}`, strings.Repeat("x", 4000))
		var batch []json.RawMessage
		for _, key := range numbered("k", total) {
			batch = append(batch, keyedWrite(key, "used", key, data)...)
		}
		f.publish("a", "s", batch)
		f.waitForPause("windows.open")
		// The fold has stopped within the batch, so this reader must not be told to wait.
		_, err := f.clients["a"].Windows(t.Context(), "open", client.WindowsQuery{})
		wantRefusal(t, err, 503, "disk", "the alarm")
		f.mend("retention: 24h")
		f.takesPublishes(total)
	})
}

func TestCappedRegionsThatFilledTheirSharesHealByThemselves(t *testing.T) {
	const (
		join   = "joins: {pairs: {left: {stream: orders, types: [cancelled], key: [subject]}, right: {stream: orders, types: [changed], key: [subject]}, within: 1h}}"
		window = "windows: {each: {stream: orders, key: [subject, type], tumbling: 1s, out_of_order: 0s, idle_after: 1s, aggregates: {n: count}}}"
	)
	for name, c := range map[string]struct {
		rules, results string
		size, atOnce   int
	}{
		"keyed writes":                    {cancelWins, "sys.conflicts", 0, 1000},
		"keyed writes that compress well": {cancelWins, "sys.conflicts", 4000, 50},
		"a join":                          {join, "join.pairs", 1000, 100},
		"a window for each event":         {window, "window.each", 0, 1000},
	} {
		t.Run(name, func(t *testing.T) {
			atEachSize(t, func(t *testing.T, times int) {
				f := startOnSmallDisks(t, 40*times)
				f.apply(c.rules)
				f.eventually(f.healthy)
				f.isolate("a")
				data := fmt.Sprintf("%q", strings.Repeat("x", c.size))
				fill := func(region, kind, prefix string) int {
					return f.fillShare(region, func(key string) []json.RawMessage { return keyedWrite(prefix+key, kind, key, data) }, c.atOnce*times)
				}
				total := fill("a", "cancelled", "a") + fill("b", "changed", "b")
				// The share is as used up after a crash, although the last checkpoint may be from before the rules.
				f.signal("b", syscall.SIGKILL)
				f.serve("b")
				f.eventually(f.alarmed("b", "disk-low", "wait for a"))
				more := fill("b", "changed", "more")
				if more > c.atOnce*times {
					t.Errorf("b took %d more events after its restart", more)
				}
				total += more

				f.isolate("")
				f.takesPublishes(total)
				f.whileFolding(func() error {
					all, err := f.clients["a"].Digests(t.Context())
					return errors.Join(err, unless(all[c.results].Events >= uint64(total/3), "%d events have given %v", total, all))
				})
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
