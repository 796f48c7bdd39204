package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

const mib = 1 << 20

// timed measures how long work takes. If profiles names a directory, each region's
// CPU profile of just that time, and its heap profile, are saved there.
func (m mesh) timed(ctx context.Context, profiles string, work func() error) (began time.Time, took time.Duration, err error) {
	m = m.everyNode()
	runtime.GC() // so that the garbage of making the events is not collected during the measurement
	if profiles != "" {
		if err := os.MkdirAll(profiles, 0o755); err != nil {
			return began, 0, err
		}
		for _, r := range m {
			if _, err := r.fetch(ctx, http.MethodPost, r.debugURL("cpu/start"), nil); err != nil {
				return began, 0, err
			}
		}
	}
	began = time.Now()
	err = work()
	took = time.Since(began)
	if err == nil && profiles != "" {
		err = together(ctx, len(m), func(ctx context.Context, i int) error { return m[i].saveProfiles(ctx, profiles) })
	}
	return began, took, err
}

func (r *region) debugURL(path string) string { return "http://" + r.debug + "/debug/" + path }

func (r *region) saveProfiles(ctx context.Context, dir string) error {
	for _, p := range []struct{ kind, method, path string }{{"cpu", http.MethodPost, "cpu/stop"}, {"heap", http.MethodGet, "pprof/heap"}} {
		profile, err := r.fetch(ctx, p.method, r.debugURL(p.path), nil)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, r.name+r.node+"."+p.kind+".pprof"), profile, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// addLiveCosts adds the figures that only a running process can give. A workload that
// restarts one calls it before the restart too. Peaks are taken over all calls, and the links' bytes from the first.
func (m mesh) addLiveCosts(ctx context.Context, f Figures, events int) error {
	_, counted := f["link_bytes_per_event"]
	for _, r := range m.everyNode() {
		if err := r.addMemory(ctx, f); err != nil {
			return err
		}
		status, err := r.client.Status(ctx)
		if err != nil {
			return err
		}
		for _, peer := range status.Peers {
			if !counted && len(m) > 1 && status.Leader == r.node {
				f["link_bytes_per_event"] += float64(peer.ReceivedBytes) / float64(events*(len(m)-1))
			}
		}
	}
	return nil
}

func (r *region) addMemory(ctx context.Context, f Figures) error {
	if rss, ok := peakRSS(r.process.Cmd.Process.Pid); ok {
		f["max_rss_mb"] = max(f["max_rss_mb"], rss/mib)
	}
	if r.debug == "" {
		return nil
	}
	answer, err := r.fetch(ctx, http.MethodGet, r.debugURL("heap"), nil)
	if err != nil {
		return err
	}
	var heap map[string]float64
	err = json.Unmarshal(answer, &heap)
	f["max_heap_mb"] = max(f["max_heap_mb"], heap["peak_heap_bytes"]/mib)
	return err
}

// peakRSS works on Linux only. The figure in rusage would not do: it starts at
// the peak of the parent, which holds all the events.
func peakRSS(pid int) (bytes float64, ok bool) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	_, err := fmt.Sscan(rest, &kib)
	return kib * 1024, err == nil
}

// addFinalCosts adds the figures of a mesh that has stopped.
func (m mesh) addFinalCosts(f Figures, events int) error {
	m = m.everyNode()
	for _, r := range m {
		f["resent"] += float64(r.resent.Load())
		f["cpu_seconds"] += r.cpuTime().Seconds()
		f["cpu_micros_per_event"] = f["cpu_seconds"] * 1e6 / float64(events)
		err := filepath.WalkDir(r.dir, func(_ string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			info, err := entry.Info()
			if err == nil {
				f["disk_bytes_per_event"] += float64(info.Size()) / float64(events*len(m))
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// liveHeap returns the bytes that survive a collection.
func (r *region) liveHeap(ctx context.Context) (float64, error) {
	if _, err := r.fetch(ctx, http.MethodGet, r.debugURL("pprof/heap?gc=1"), nil); err != nil {
		return 0, err
	}
	answer, err := r.fetch(ctx, http.MethodGet, r.debugURL("heap"), nil)
	if err != nil {
		return 0, err
	}
	var heap map[string]float64
	err = json.Unmarshal(answer, &heap)
	return heap["live_heap_bytes"], err
}

// cpuSoFar returns the seconds that the running process has used.
func (r *region) cpuSoFar(ctx context.Context) (seconds float64, _ error) {
	metrics, err := r.fetch(ctx, http.MethodGet, r.url+"/metrics", nil)
	if err != nil {
		return 0, err
	}
	_, value, _ := strings.Cut(string(metrics), "\nprocess_cpu_seconds_total ")
	if _, err := fmt.Sscan(value, &seconds); err != nil {
		return 0, fmt.Errorf("the metrics of %s do not give its CPU time on this system", r.name)
	}
	return seconds, nil
}
