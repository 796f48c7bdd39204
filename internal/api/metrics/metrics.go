// Package metrics shows a node to Prometheus. Its names are kept for good, and every label
// has a bounded set of values. It reads counts and state when it is scraped, so the parts
// of a region know nothing of it, and it still answers when the region's disk hangs.
package metrics

import (
	"log/slog"
	"net/http"
	"runtime"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"replicator/internal/api/requests"
	"replicator/internal/base/tally"
	"replicator/internal/base/wire"
	"replicator/internal/cluster"
)

// censusWithin is well below Prometheus's default timeout of 10 s.
const censusWithin = 3 * time.Second

// Node holds the metrics of one node, and outlasts each of its regions.
type Node struct {
	// Tally is for the node's regions to count into.
	Tally tally.Tally
	// Cluster is set before the first scrape, in a node that has one.
	Cluster *cluster.Node

	version  string
	log      *slog.Logger
	registry *prometheus.Registry
	calls    callMetrics
	fsyncs   *prometheus.HistogramVec

	mu sync.Mutex
	// pending is the census under way. Scrapes share it, so they cannot pile up behind a stuck fold.
	pending *census
}

type census struct {
	requests.Census
	err  error
	done chan struct{}
}

// New returns the metrics of a node that runs the given version of the program.
func New(version string, log *slog.Logger) *Node {
	n := &Node{version: version, log: log, registry: prometheus.NewRegistry(), calls: newCallMetrics(), fsyncs: newFsyncs()}
	n.registry.MustRegister(
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		n.fsyncs, n.calls.http, n.calls.httpTime, n.calls.grpc, n.calls.grpcTime,
	)
	return n
}

// OfRegion returns the answer to one scrape of a node that serves a region.
func (n *Node) OfRegion(r *requests.Handler) http.Handler {
	c, complete := n.takeCensus(r.Census, censusWithin)
	v := r.Vitals()
	s := n.begin(v.Status, v.Ready, complete)
	s.addVitals(v)
	if complete {
		s.addCensus(c, v)
	}
	expect(&n.Tally, v.Rules)
	return n.finish(s)
}

// OfStandby is OfRegion for a node that has none yet.
func (n *Node) OfStandby(status wire.Status) http.Handler {
	return n.finish(n.begin(status, false, true))
}

func (n *Node) begin(status wire.Status, ready, complete bool) *scrape {
	s := &scrape{}
	s.add(buildInfo, 1, n.version, runtime.Version())
	s.add(nodeInfo, 1, status.Region, status.Node)
	s.add(isReady, oneIf(ready))
	s.add(scrapeComplete, oneIf(complete))
	s.addAlarms(status.Alarms)
	if n.Cluster != nil {
		s.addRaft(n.Cluster.Stats())
	}
	return s
}

func (n *Node) finish(s *scrape) http.Handler {
	s.addCounts(&n.Tally)
	own := prometheus.NewRegistry()
	own.MustRegister(s)
	return promhttp.HandlerFor(prometheus.Gatherers{n.registry, own}, promhttp.HandlerOpts{
		ErrorHandling: promhttp.ContinueOnError, ErrorLog: slog.NewLogLogger(n.log.Handler(), slog.LevelWarn),
		OfferedCompressions: []promhttp.Compression{promhttp.Identity, promhttp.Gzip},
	})
}

func (n *Node) takeCensus(take func() (requests.Census, error), within time.Duration) (_ requests.Census, complete bool) {
	n.mu.Lock()
	c := n.pending
	if c == nil {
		c = &census{done: make(chan struct{})}
		n.pending = c
		go func() {
			defer close(c.done)
			c.Census, c.err = take()
			if c.err != nil {
				n.log.Debug("a scrape is incomplete", "error", c.err)
			}
			n.mu.Lock()
			defer n.mu.Unlock()
			n.pending = nil
		}()
	}
	n.mu.Unlock()
	select {
	case <-c.done:
		return c.Census, c.err == nil
	case <-time.After(within):
		return requests.Census{}, false
	}
}

// Wait returns once nothing that a scrape began still reads the region. It comes between Run and Close.
func (n *Node) Wait() {
	n.mu.Lock()
	c := n.pending
	n.mu.Unlock()
	if c != nil {
		<-c.done
	}
}
