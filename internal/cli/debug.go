package cli

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	httppprof "net/http/pprof"
	"runtime/metrics"
	"runtime/pprof"
	"sync"
	"time"

	"replicator/internal/config"
)

const heapSamplePeriod = 20 * time.Millisecond

// debugger serves profiles and heap figures. They show the content of memory,
// so callers bind it to loopback only.
type debugger struct {
	mu       sync.Mutex
	peakHeap uint64
	cpu      *bytes.Buffer // set while a profile runs
}

// startDebugger listens on address until stop is called.
func startDebugger(address string, log *slog.Logger) (stop func(), err error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--debug-listen: %w", err)
	}
	log.Info("debugging", "address", listener.Addr().String())
	var d debugger
	mux := http.NewServeMux()
	mux.HandleFunc("/debug/pprof/", httppprof.Index)
	mux.HandleFunc("/debug/pprof/profile", httppprof.Profile)
	mux.HandleFunc("/debug/pprof/symbol", httppprof.Symbol)
	mux.HandleFunc("/debug/pprof/trace", httppprof.Trace)
	mux.HandleFunc("POST /debug/cpu/start", d.startCPU)
	mux.HandleFunc("POST /debug/cpu/stop", d.stopCPU)
	mux.HandleFunc("GET /debug/heap", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = printJSON(w, d.sample())
	})
	server := &http.Server{Handler: refuseWebPages(mux), ReadHeaderTimeout: 10 * time.Second}

	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	wg.Go(func() { _ = server.Serve(listener) })
	wg.Go(func() {
		for tick := time.Tick(heapSamplePeriod); ; d.sample() {
			select {
			case <-tick:
			case <-ctx.Done():
				return
			}
		}
	})
	return func() {
		cancel()
		server.Close()
		wg.Wait()
	}, nil
}

// refuseWebPages refuses cross-origin requests, and those whose Host is not loopback, as after DNS rebinding.
func refuseWebPages(next http.Handler) http.Handler {
	var sameOrigin http.CrossOriginProtection
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// CrossOriginProtection allows every GET, but a GET can start a profile, so it is checked as a POST.
		asWrite := &http.Request{Method: http.MethodPost, Host: r.Host, URL: r.URL, Header: r.Header}
		local := config.IsLoopback(r.Host) || config.IsLoopback(r.Host+":80")
		if !local || sameOrigin.Check(asWrite) != nil {
			http.Error(w, "call this port as localhost or by its IP address, and not from a web page", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// sample reads the heap, garbage included, without stopping the world.
func (d *debugger) sample() map[string]uint64 {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/gc/heap/live:bytes"}}
	metrics.Read(samples)
	d.mu.Lock()
	defer d.mu.Unlock()
	heap := samples[0].Value.Uint64()
	d.peakHeap = max(d.peakHeap, heap)
	return map[string]uint64{"heap_bytes": heap, "peak_heap_bytes": d.peakHeap, "live_heap_bytes": samples[1].Value.Uint64()}
}

// startCPU begins a profile whose length, unlike pprof's own, is not known beforehand.
func (d *debugger) startCPU(w http.ResponseWriter, _ *http.Request) {
	d.mu.Lock()
	defer d.mu.Unlock()
	profile := new(bytes.Buffer)
	if err := pprof.StartCPUProfile(profile); err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
		return
	}
	d.cpu = profile
}

func (d *debugger) stopCPU(w http.ResponseWriter, _ *http.Request) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.cpu == nil {
		http.Error(w, "no profile is running; POST /debug/cpu/start first", http.StatusConflict)
		return
	}
	pprof.StopCPUProfile()
	_, _ = d.cpu.WriteTo(w)
	d.cpu = nil
}
