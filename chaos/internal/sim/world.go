package sim

import (
	"cmp"
	"fmt"
	"hash"
	"log/slog"
	"slices"
	"time"

	"replicator/chaos/internal/checker"
	"replicator/chaos/internal/workload"
	"replicator/internal/base/member"
)

// world is one run.
type world struct {
	chance
	opts Options
	plan plan
	dir  string

	now time.Duration
	// leap is added to the next step of time.
	leap    time.Duration
	nodes   []*node
	conns   []*conn
	tasks   []*task
	running *task

	load   *workload.Workload
	judged checker.Config
	check  *checker.Checker
	// healed ends the faults and the publishes. The healed phase waits for the tasks in ending.
	healed bool
	ending []*task
	// furthestAhead is the most that a clock which may be believed has been fast.
	furthestAhead time.Duration
	clockLeapt    bool
	// doubled has the members that have run on two data directories. removals counts those that the operator has begun.
	doubled  map[member.Member]bool
	removals int
	// suspends says that the rules may have suspend_after.
	suspends bool
	furthest furthest

	trace    hash.Hash64
	counts   Counts
	verdicts checker.Verdicts
	failure  error
}

func (w *world) run() {
	defer w.dismantle()
	defer w.catch()
	for script := w.spawn(w.script); !script.done && w.failure == nil; {
		w.round()
	}
	w.verdicts = w.check.Verdicts()
}

// round moves time on, and gives the network, each node and each task a turn.
func (w *world) round() {
	w.now += w.plan.quantum/4 + w.upTo(w.plan.quantum*3/4) + w.leap
	w.conns = slices.DeleteFunc(w.conns, func(c *conn) bool { return !c.move() })
	for _, n := range w.nodes {
		n.step()
	}
	w.leap = 0
	for i := 0; i < len(w.tasks) && w.failure == nil; i++ {
		if t := w.tasks[i]; t.wakeAt <= w.now && (t.inside == nil || t.inside.pauses == 0) {
			w.resume(t)
		}
	}
	w.tasks = slices.DeleteFunc(w.tasks, func(t *task) bool { return t.done })
}

// turns is how many steps in a row a part may take. Mostly it may finish its work.
// It always may when it has just started and after a leap, or a leap could pass it by.
func (w *world) turns(started bool) int {
	const most = 1000
	if n := w.IntN(32); n < 4 && w.leap == 0 && !started {
		return n
	}
	return most
}

func (w *world) dismantle() {
	for _, t := range w.tasks {
		t.stop()
	}
	// A panic may have left a lock held, on which closing would wait for ever.
	if _, panicked := w.failure.(panicked); !panicked { //nolint:errorlint // it is never wrapped
		for _, n := range w.nodes {
			n.release()
		}
	}
}

func (w *world) fail(err error) { w.failure = cmp.Or(w.failure, err) }

// time is the true time of day.
func (w *world) time() time.Time { return epoch.Add(w.now) }

func (w *world) anyNode() *node { return pick(w.chance, w.nodes...) }

func (w *world) nodeNamed(name string) *node {
	return w.nodes[slices.IndexFunc(w.nodes, func(n *node) bool { return n.name == name })]
}

// note adds a line to the trace and to the story.
func (w *world) note(format string, args ...any) {
	line := fmt.Appendf(fmt.Appendf(nil, "%10.3f ", w.now.Seconds()), format+"\n", args...)
	w.trace.Write(line)
	if w.opts.Log != nil {
		_, _ = w.opts.Log.Write(line)
	}
}

// explain adds an error to the story only, since it may name the scratch directory.
func (w *world) explain(err error) {
	if w.opts.Log != nil {
		fmt.Fprintf(w.opts.Log, "%10s %v\n", "", err)
	}
}

func (w *world) logger(n *node) *slog.Logger {
	if w.opts.Log == nil {
		return slog.New(slog.DiscardHandler)
	}
	simulatedTime := func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey {
			a.Value = slog.DurationValue(w.now.Round(time.Millisecond))
		}
		return a
	}
	return slog.New(slog.NewTextHandler(w.opts.Log, &slog.HandlerOptions{ReplaceAttr: simulatedTime})).With("region", n.name)
}
