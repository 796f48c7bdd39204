package drill

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"replicator/chaos/internal/fleet"
	"replicator/chaos/internal/report"
	"replicator/chaos/internal/workload"
	"replicator/client"
	"replicator/internal/base/wire"
)

const (
	samplePeriod = 250 * time.Millisecond
	// A second's worth of samples makes one rate, and one line of progress.
	samplesASecond = int(time.Second / samplePeriod)
	mib            = 1 << 20
)

// monitor samples every node, as an operator's dashboard would, for the charts and the checker.
type monitor struct {
	run *run
	// settled is the fewest events that a node has settled, and limit the link limit to draw.
	settled, limit atomic.Int64

	backlog, rate, latency, memory, watermark report.Chart

	settledBy map[string]int64
	peakHeap  map[string]uint64
	alarms    map[string][]string
	pulled    map[[2]string][]reading
}

// reading is a count of bytes, at some second of the run.
type reading struct {
	at    float64
	bytes uint64
}

func (to reading) rateSince(from reading) float64 {
	return float64(to.bytes-from.bytes) / max(0.001, to.at-from.at)
}

func newMonitor(r *run) *monitor {
	m := &monitor{
		run: r, settledBy: map[string]int64{}, peakHeap: map[string]uint64{}, alarms: map[string][]string{}, pulled: map[[2]string][]reading{},
		backlog:   report.Chart{Title: "Backlog", Unit: "events", Note: "What each region holds that has not settled, and what the links know that they have yet to pull."},
		rate:      report.Chart{Title: "Link rate", Unit: "KiB/s", Note: "The busiest link into a region, over the last second, as the proxy counts it."},
		latency:   report.Chart{Title: "Publish latency", Unit: "ms", Note: "The slowest acknowledgement in each quarter of a second."},
		memory:    report.Chart{Title: "Memory", Unit: "MiB", Note: "The heap of each node, garbage included."},
		watermark: report.Chart{Title: "Watermarks", Unit: "seconds behind", Note: "How far the watermark of a window trails the time of day. It waits for an absent region."},
	}
	for _, chart := range []*report.Chart{&m.backlog, &m.rate, &m.latency, &m.memory, &m.watermark} {
		for _, n := range r.Nodes {
			chart.Line(n.Name) // so that a node has one colour throughout
		}
	}
	return m
}

// watch calls abort if a node stops when it should not.
func (m *monitor) watch(ctx context.Context, abort func(error)) {
	for round := 1; ctx.Err() == nil; round++ {
		var unsettled, lag uint64
		outlook := ""
		for _, n := range m.run.Nodes {
			meantToRun := m.run.meantToRun(n)
			if exit := n.Exited(); exit != nil && meantToRun() {
				abort(exit)
			}
			m.sampleOutside(n)
			status := m.sampleInside(ctx, n)
			unsettled = max(unsettled, status.UnsettledEvents)
			for _, p := range status.Peers {
				lag += p.LagEvents
				if p.SecondsLeft != nil {
					outlook = fmt.Sprintf("; %s pulls %s/s from %s, %.0f s left", n.Name, report.Number(p.CatchUpEventsPerSecond), p.Region, *p.SecondsLeft)
				}
			}
		}
		if ctx.Err() != nil {
			return
		}
		m.backlog.Line("yet to pull").Add(m.run.now(), float64(lag))
		if limit := m.limit.Load(); limit > 0 {
			line := m.rate.Line("limit")
			line.Bound = true
			line.Add(m.run.now(), float64(limit)/1024)
		}
		if round%(2*samplesASecond) == 0 {
			m.run.progress("  %s events accepted, %s unsettled%s", report.Number(float64(m.run.traffic.accepted.Load())), report.Number(float64(unsettled)), outlook)
		}
		_ = sleep(ctx, samplePeriod) // the loop looks at ctx
	}
}

// sampleOutside takes what can be known without asking the node.
func (m *monitor) sampleOutside(n *fleet.Node) {
	now, busiest := m.run.now(), 0.0
	for _, peer := range m.run.Peers(n) {
		link, latest := [2]string{n.Name, peer.Name}, reading{now, m.run.Net.Downloaded(n.Name, peer.Name)}
		recent := append(m.pulled[link], latest)
		m.pulled[link] = recent[max(0, len(recent)-samplesASecond):]
		busiest = max(busiest, latest.rateSince(recent[0]))
	}
	if focus := m.run.focus; focus == "" || focus == n.Name {
		m.rate.Line(n.Name).Add(now, busiest/1024)
	}
	if h := m.run.traffic.latencies[n.Name].takeSample(); len(h) > 0 {
		m.latency.Line(n.Name).Add(now, h.percentile(100))
	} else {
		m.latency.Line(n.Name).Skip()
	}
}

// sampleInside returns an empty status if the node does not answer.
func (m *monitor) sampleInside(ctx context.Context, n *fleet.Node) client.Status {
	r, asked := m.run, time.Now()
	if heap, err := n.Heap(ctx); err == nil {
		m.memory.Line(n.Name).Add(r.now(), float64(heap.Now)/mib)
		m.peakHeap[n.Name] = max(m.peakHeap[n.Name], heap.Peak)
		r.judge.Heap(n.Region, heap.Peak, asked)
	} else {
		m.memory.Line(n.Name).Skip()
	}
	if digest, err := n.Client.Digest(ctx); err == nil {
		r.judge.Digest(n.Region, wire.Digest(digest))
		m.settledBy[n.Name] = int64(digest.Events)
		m.settled.Store(slices.Min(slices.Collect(maps.Values(m.settledBy))))
	}
	asked = time.Now()
	status, err := n.Client.Status(ctx)
	if err != nil {
		m.backlog.Line(n.Name).Skip()
		m.watermark.Line(n.Name).Skip()
		return client.Status{}
	}
	if seen, err := toWire[wire.Status](status, nil); err == nil {
		r.judge.Status(seen, asked)
	}
	m.backlog.Line(n.Name).Add(r.now(), float64(status.UnsettledEvents))
	for _, w := range status.Watermarks {
		if w.Rule == "windows."+workload.Sum && w.Watermark != nil {
			m.watermark.Line(n.Name).Add(r.now(), max(0, time.Since(*w.Watermark).Seconds()))
		}
	}
	var codes []string
	for _, a := range status.Alarms {
		if !slices.Contains(m.alarms[n.Name], a.Code) && !slices.Contains(codes, a.Code) {
			r.note("%s raises %s: %s", n.Name, a.Code, a.Detail)
		}
		codes = append(codes, a.Code)
	}
	m.alarms[n.Name] = codes
	return status
}

// finish gives the report its charts, and the figures that every drill has. Call it after watch.
func (m *monitor) finish() {
	r := m.run
	r.plot(m.backlog, m.rate, m.latency, m.memory, m.watermark)
	r.figure("events_accepted", "events accepted", float64(r.traffic.accepted.Load()), "")
	r.figure("duplicates", "duplicates dropped at publish", float64(r.traffic.duplicates.Load()), "")
	r.figure("failed_publishes", "publishes refused or unanswered", float64(r.traffic.failed.Load()), "")
	for _, n := range r.Nodes {
		r.figure("peak_heap_mib."+n.Name, "peak heap, "+n.Name, float64(m.peakHeap[n.Name])/mib, "MiB")
	}
}
