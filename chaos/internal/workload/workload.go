// Package workload makes, from a seed, the rules, the publishes and the saga
// workers of a run, and collects its outcome for the checker. It has no
// transport or clock, and no goroutine but those of Collector.CatchUp: the same calls
// in the same order give the same run.
//
// A run applies Rules and waits until they are in force in every region. It then
// sends what Next or Fresh give, and feeds commands to Handle. Once the faults are
// healed and the publishes have ended, it keeps the workers going until AtRest,
// and calls Collect for each region.
package workload

import (
	"cmp"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"replicator/chaos/internal/checker"
)

// Stream is the plain stream that every workload has, and Sum its tumbling window.
const (
	Stream = "usage"
	Sum    = "sum"
)

// Options chooses a workload. With only Regions set, it is one plain stream and
// one tumbling sum, with fresh and punctual events.
type Options struct {
	Seed    uint64
	Regions []string
	// Policies names conflict policies. Each gets a keyed stream.
	Policies []string
	// Sliding, Session and Sealing add windows over Stream; the last is a tumbling one with a lateness.
	Sliding, Session, Sealing bool
	Join, Saga                bool
	// Present adds a window that does not wait for a member that is away. It needs semantics 2.
	Present bool
	// Cancels has the saga's orders changed and cancelled too, and shipped under a claim. It needs Saga, and semantics 2.
	Cancels bool
	// Retries, Twins and Late are the percentages of Next's requests that repeat an
	// earlier one in its region or in another, and of events with an old time.
	Retries, Twins, Late int
	// SingleStarts keeps twins out of the events that start sagas, where they leave some stuck for good.
	SingleStarts bool
	// Failures and Silences are the percentages of commands that a worker fails or leaves unanswered.
	Failures, Silences int
	// Keys is the number of subjects in a stream. Zero means 8.
	Keys int
	// Padding adds that many bytes to each event, which has about 170 without.
	Padding int
	// Window is the size of the tumbling windows, in whole tenths of a second. The
	// other durations of windows and joins follow from it. Zero means 1 s.
	Window time.Duration
	// StepTimeout is that of the saga's steps. Zero means 1 s.
	StepTimeout time.Duration
	// Retention is that of the rules, and their dedup window. Zero leaves the default.
	// A run that sets it must read the feeds with a Collector before they are trimmed.
	Retention time.Duration
	// SettledOnly keeps Collect from reading the live feeds, which halves its work.
	SettledOnly bool
}

// Policies lists the conflict policies.
func Policies() []string {
	return []string{"last-writer-wins", "type-priority", "region-priority", "fields", "manual"}
}

// Everything returns options with every kind of rule and of publish.
func Everything(seed uint64, regions []string) Options {
	return Options{
		Seed: seed, Regions: regions, Policies: Policies(), Sliding: true, Session: true, Sealing: true, Join: true, Saga: true,
		Retries: 10, Twins: 10, Late: 10, Failures: 15, Silences: 10,
	}
}

// Vary returns options that the seed chooses.
func Vary(seed uint64, regions []string) Options {
	rng := rand.New(rand.NewPCG(seed, 1))
	half := func() bool { return rng.IntN(2) == 0 }
	o := Options{
		Seed: seed, Regions: regions, Sliding: half(), Session: half(), Sealing: half(), Join: half(), Saga: half(),
		Retries: rng.IntN(20), Twins: rng.IntN(25), Late: rng.IntN(30), Failures: rng.IntN(30), Silences: rng.IntN(20), Keys: 1 + rng.IntN(6),
	}
	for _, policy := range Policies() {
		if rng.IntN(5) < 2 {
			o.Policies = append(o.Policies, policy)
		}
	}
	return o
}

// Workload is one run's events and workers. It is safe for concurrent use, and
// keeps eight bytes for each event.
type Workload struct {
	opts    Options
	streams []stream
	windows []checker.Window
	keyed   []checker.Keyed
	steps   []step
	rules   string
	// ordersPolicy is that of the saga's stream, if it is keyed.
	ordersPolicy string

	mu  sync.RWMutex
	rng *rand.Rand
	// events has, by number, an event's time in milliseconds and then a byte for its stream.
	events []int64
	// shaped has what Lopsided, or Options.Cancels, has chosen for its events.
	shaped  map[uint32]shaped
	orders  int
	latest  time.Time
	recent  []checker.Publish
	workers workers
}

// stream is a published stream. Next publishes to those that have types.
type stream struct {
	name  string
	types []string
}

// New returns the workload that the options describe.
func New(o Options) *Workload {
	o.Keys, o.Window, o.StepTimeout = cmp.Or(o.Keys, 8), cmp.Or(o.Window, time.Second), cmp.Or(o.StepTimeout, time.Second)
	w := &Workload{opts: o, rng: rand.New(rand.NewPCG(o.Seed, 2)), workers: newWorkers(), shaped: map[uint32]shaped{}}
	var doc strings.Builder
	w.streams = []stream{{Stream, []string{"used"}}}
	if o.Retention > 0 {
		doc.WriteString("retention: " + ms(o.Retention) + "\n")
	}
	w.planKeyed(&doc)
	w.planWindows(&doc)
	w.planJoin(&doc)
	w.planSaga(&doc)
	w.rules = doc.String()
	return w
}

// Rules returns the rules, as YAML.
func (w *Workload) Rules() []byte { return []byte(w.rules) }

// Config returns what checker.New needs to judge this workload. Its Windows and
// Keyed also tell a reader what there is to read.
func (w *Workload) Config() checker.Config {
	cfg := checker.Config{Regions: w.opts.Regions, Catalog: w, Windows: w.windows, Keyed: w.keyed, Retention: w.opts.Retention}
	if w.opts.Join {
		cfg.Joins = []checker.Join{{Name: joinName, Stream: "ads", Left: "shown", Right: "clicked", Within: w.opts.Window}}
	}
	if w.opts.Saga {
		saga := checker.Saga{Name: sagaName, Stream: sagaStream, Start: placed}
		for _, s := range w.steps {
			saga.Steps = append(saga.Steps, s.name)
			if s.name == shipping.name {
				saga.Claim = &checker.Claim{Step: s.name, Type: locked, Abort: cancelled, Policy: w.ordersPolicy, Final: s.compensation == ""}
			}
		}
		cfg.Sagas = []checker.Saga{saga}
	}
	return cfg
}

// Streams names the streams that have both orders: the published ones, and the saga's decisions.
func (w *Workload) Streams() []string {
	var names []string
	for _, s := range w.streams {
		names = append(names, s.name)
	}
	if w.opts.Saga {
		names = append(names, "saga."+sagaName)
	}
	return names
}

// Derived names the derived streams that the rules can write to.
func (w *Workload) Derived() []string {
	names := []string{"sys.late", "sys.rejected"}
	if len(w.keyed) > 0 || w.opts.Cancels {
		names = append(names, "sys.conflicts", "sys.compensations")
	}
	for _, window := range w.windows {
		names = append(names, "window."+window.Name)
	}
	if w.opts.Join {
		names = append(names, "join."+joinName)
	}
	return names
}
