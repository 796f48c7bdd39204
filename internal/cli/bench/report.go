package bench

import (
	"fmt"
	"runtime"
	"slices"
	"strconv"
)

// Figures are the measures of one run, under the same names as the peer's.
type Figures map[string]float64

// Series is all the runs of one product.
type Series struct {
	Median Figures   `json:"median"`
	Runs   []Figures `json:"runs"`
}

// Report is the outcome of a benchmark.
type Report struct {
	Workload   string  `json:"workload"`
	Regions    int     `json:"regions"`
	Nodes      int     `json:"nodes"`
	Cores      int     `json:"cores"`
	Replicator Series  `json:"replicator"`
	NATS       *Series `json:"nats,omitempty"`
	// Copier is the peer of a transfer between brokers.
	Copier *Series `json:"copier,omitempty"`
	// Plain is the runs without TLS and tokens, when Replicator is those with them.
	Plain *Series `json:"plain,omitempty"`
	// Near is the runs without a delay on the links, when Replicator is those with RoundTripMS.
	Near        *Series `json:"near,omitempty"`
	RoundTripMS float64 `json:"round_trip_ms,omitempty"`
	// Never is the runs without suspend_after, when Replicator is those with it.
	Never *Series `json:"never,omitempty"`
	// Ratio is our median over the peer's, for the figures that do not grow with the number of events.
	// Plain, Near and Never runs do the same work, so beside them it is given for all.
	Ratio Figures `json:"ratio,omitempty"`
}

// measures lists the rows of the table.
var measures = []struct {
	name, label string
	comparable  bool
}{
	{"events", "events", false},
	{"seconds", "seconds", false},
	{"publish_seconds", "  of which publishing", false},
	{"first_seconds", "  until the first arrived", false},
	{"events_per_sec", "events/s", true},
	{"micros_per_event", "µs per event", false},
	{"mib_per_sec", "MiB of events/s", false},
	{"sagas_per_sec", "sagas/s", false},
	{"sagas_per_100_nats_events", "sagas per 100 NATS events", false},
	{"ack_p50_ms", "acknowledged, p50 ms", true},
	{"ack_p99_ms", "acknowledged, p99 ms", true},
	{"remote_p50_ms", "visible in another region, p50 ms", true},
	{"remote_p99_ms", "visible in another region, p99 ms", true},
	{"settle_p50_ms", "settled in every region, p50 ms", false},
	{"settle_p99_ms", "settled in every region, p99 ms", false},
	{"ready_after_kill_seconds", "ready after a kill, seconds", false},
	{"ready_after_stop_seconds", "ready after a stop, seconds", false},
	{"backlog_heap_mb", "peak heap while nothing settled, MiB", false},
	{"catch_up_seconds", "catching up, seconds", false},
	{"link_mib_per_sec", "catching up, MiB/s on each link", false},
	{"link_limit_mib_per_sec", "  of a limit of", false},
	{"probes", "new events timed meanwhile", false},
	{"present_settle_p50_ms", "  settled in the majority, p50 ms", false},
	{"present_settle_p99_ms", "  settled in the majority, p99 ms", false},
	{"present_settle_max_ms", "  settled in the majority, slowest ms", false},
	{"readmit_seconds", "then readmitted after, seconds", false},
	{"idle_core_percent", "busiest idle server, % of a core", false},
	{"first_read_ms", "first key read after the load, ms", false},
	{"read_p50_ms", "read of a random key, p50 ms", false},
	{"read_p99_ms", "read of a random key, p99 ms", false},
	{"hot_writes", "unsettled writes to the hot key", false},
	{"hot_first_ms", "read of the hot key, first ms", false},
	{"hot_p50_ms", "read of the hot key, p50 ms", false},
	{"hot_p99_ms", "read of the hot key, p99 ms", false},
	{"open_windows", "open windows in each region", false},
	{"live_heap_mb", "largest live heap after the load, MiB", false},
	{"resent", "requests refused or cut off, and sent again", false},
	{"cpu_seconds", "CPU seconds, all servers", false},
	{"cpu_micros_per_event", "CPU µs per event, all servers", false},
	{"max_rss_mb", "peak RSS of the largest server, MiB", false},
	{"max_heap_mb", "peak heap of the largest server, MiB", false},
	{"disk_bytes_per_event", "disk bytes per event per region", true},
	{"link_bytes_per_event", "link bytes per event per peer", true},
}

func newReport(o Options, ours, theirs []Figures) Report {
	r := Report{Workload: o.Workload, Regions: o.Regions, Nodes: max(1, o.Nodes), Cores: runtime.NumCPU(), Replicator: newSeries(ours)}
	if len(theirs) == 0 {
		return r
	}
	peer := newSeries(theirs)
	r.Ratio = Figures{}
	switch {
	case o.TLS:
		r.Plain = &peer
	case o.RoundTrip > 0:
		r.Near, r.RoundTripMS = &peer, o.RoundTrip.Seconds()*1000
	case o.SuspendAfter > 0:
		r.Never = &peer
	case o.From != "":
		r.Copier = &peer
	default:
		r.NATS = &peer
	}
	sameWork := r.Plain != nil || r.Near != nil || r.Never != nil
	if rate, ok := r.Replicator.Median["sagas_per_sec"]; ok && !sameWork && peer.Median["events_per_sec"] > 0 {
		r.Replicator.Median["sagas_per_100_nats_events"] = 100 * rate / peer.Median["events_per_sec"]
	}
	for _, m := range measures {
		if value, ok := r.Replicator.Median[m.name]; ok && (m.comparable || sameWork) && peer.Median[m.name] > 0 {
			r.Ratio[m.name] = value / peer.Median[m.name]
		}
	}
	return r
}

func newSeries(runs []Figures) Series {
	s := Series{Median: Figures{}, Runs: runs}
	for name := range runs[0] {
		var values []float64
		for _, run := range runs {
			values = append(values, run[name])
		}
		slices.Sort(values)
		s.Median[name] = (values[(len(values)-1)/2] + values[len(values)/2]) / 2
	}
	return s
}

// Table returns the medians as rows of cells, under a header.
func (r Report) Table() [][]string {
	regions := fmt.Sprintf("%d regions", r.Regions)
	if r.Nodes > 1 {
		regions += fmt.Sprintf(" of %d nodes", r.Nodes)
	}
	header := []string{fmt.Sprintf("%s, %s, %d cores, median of %d", r.Workload, regions, r.Cores, len(r.Replicator.Runs)), "REPLICATOR"}
	columns := []Figures{r.Replicator.Median}
	if r.NATS != nil {
		header, columns = append(header, "NATS", "RATIO"), append(columns, r.NATS.Median, r.Ratio)
	}
	if r.Plain != nil {
		header, columns = append(header[:1], "TLS", "PLAIN", "RATIO"), append(columns, r.Plain.Median, r.Ratio)
	}
	if r.Near != nil {
		header, columns = append(header[:1], fmt.Sprintf("%g MS", r.RoundTripMS), "NO DELAY", "RATIO"), append(columns, r.Near.Median, r.Ratio)
	}
	if r.Never != nil {
		header, columns = append(header[:1], "SUSPEND_AFTER", "NEVER", "RATIO"), append(columns, r.Never.Median, r.Ratio)
	}
	if r.Copier != nil {
		header, columns = append(header, "COPIER", "RATIO"), append(columns, r.Copier.Median, r.Ratio)
	}
	rows := [][]string{header}
	for _, m := range measures {
		if _, measured := r.Replicator.Median[m.name]; !measured {
			continue
		}
		row := []string{m.label}
		for _, figures := range columns {
			if value, ok := figures[m.name]; ok {
				row = append(row, format(value))
			} else {
				row = append(row, "-")
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func format(value float64) string {
	if value >= 100 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'f', 2, 64)
}

func percentile(samples []float64, p int) float64 {
	return slices.Sorted(slices.Values(samples))[len(samples)*p/100]
}
