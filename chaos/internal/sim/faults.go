package sim

import (
	"slices"
	"time"

	"replicator/chaos/internal/checker"
	"replicator/internal/config"
)

// faults lists all that can go wrong, and all that an operator does. Each runs
// as a task: it does its harm, holds for a while, and undoes it.
var faults = []func(*world){
	(*world).partitionOneWay, (*world).partitionPair, (*world).isolate, (*world).resetConnections, (*world).slowRoute,
	(*world).killProcess, (*world).powerOff, (*world).pause, (*world).starve,
	(*world).crashInWrite, (*world).crashInRecovery, (*world).failDisk, (*world).failDiskThenPower, (*world).fillDisk,
	(*world).failState, (*world).tearState, (*world).failStateThenPower, (*world).failIndex,
	(*world).driftClock, (*world).jumpClock, (*world).leapClock,
	(*world).limitLinks, (*world).changeRules, (*world).retrySagas,
}

func (w *world) strike() {
	fault := pick(w.chance, w.plan.faults...)
	w.counts.Faults++
	w.spawnUntilHealed(func() { fault(w) })
}

func (w *world) strikeOften() {
	for w.idle(2 * w.plan.faultEvery) {
		w.strike()
	}
}

const longestFault = 20 * time.Second

// faultSpan is often long enough that status must notice the fault.
func (w *world) faultSpan() time.Duration {
	return pick(w.chance, w.span(100*time.Millisecond, 8*time.Second), w.upTo(longestFault))
}

// tell lets the checker know of a fault, and returns what ends it.
func (w *world) tell(f checker.Fault) (end func()) {
	ended := w.check.Fault(f, w.time())
	return func() { ended(w.time()) }
}

func (w *world) anyPair() (a, b *node) {
	order := w.Perm(len(w.nodes))
	return w.nodes[order[0]], w.nodes[order[1]]
}

// sever keeps each first node from pulling from the second, by refusing or by silence.
func (w *world) sever(span time.Duration, pairs ...[2]*node) {
	defer w.partition(pairs...)()
	w.hold(span)
}

// partition is sever until mend is called.
func (w *world) partition(pairs ...[2]*node) (mend func()) {
	silent := w.oneIn(2)
	var undo []func()
	for _, pair := range pairs {
		r, from, to := w.route(pair[0], pair[1]), pair[0].name, pair[1].name
		count := &r.partitions
		if silent {
			count = &r.silences
		}
		w.note("%s cannot pull from %s; silent: %t", from, to, silent)
		*count++
		undo = append(undo, w.tell(checker.Fault{Kind: checker.LinkDown, Region: from, Peer: to}), func() {
			w.note("a partition of %s from %s ends", from, to)
			*count--
		})
	}
	return func() {
		for _, f := range undo {
			f()
		}
	}
}

func (w *world) partitionOneWay() {
	a, b := w.anyPair()
	w.sever(w.faultSpan(), [2]*node{a, b})
}

func (w *world) partitionPair() {
	a, b := w.anyPair()
	w.sever(w.faultSpan(), [2]*node{a, b}, [2]*node{b, a})
}

func (w *world) isolate() { w.isolateFor(w.faultSpan()) }

func (w *world) isolateFor(span time.Duration) { w.sever(span, w.around(w.anyNode())...) }

// around returns the routes between a group and the rest, both ways.
func (w *world) around(group ...*node) (pairs [][2]*node) {
	for _, n := range w.nodesThat(func(n *node) bool { return !slices.Contains(group, n) }) {
		for _, inside := range group {
			pairs = append(pairs, [2]*node{inside, n}, [2]*node{n, inside})
		}
	}
	return pairs
}

func (w *world) resetConnections() {
	for _, c := range w.conns {
		if w.oneIn(2) {
			w.note("a connection from %s to %s is reset", c.from.name, c.to.name)
			c.err = errReset
		}
	}
}

func (w *world) slowRoute() {
	a, b := w.anyPair()
	r, extra, divisor := w.route(a, b), w.span(50*time.Millisecond, 3*time.Second), w.scale(1, 1000)
	w.note("the route of %s to %s gets %s slower and %d times narrower", a.name, b.name, extra, divisor)
	r.extraDelay, r.narrowing = r.extraDelay+extra, r.narrowing+divisor
	w.hold(w.faultSpan())
	r.extraDelay, r.narrowing = r.extraDelay-extra, r.narrowing-divisor
}

func (w *world) killProcess() { w.takeDown((*node).kill, w.faultSpan()/2) }

func (w *world) powerOff() { w.takeDown((*node).losePower, w.faultSpan()) }

func (w *world) takeDown(how func(*node), span time.Duration) {
	n := w.anyNode()
	w.note("%s is down for %s", n.name, span)
	how(n)
	n.outages++
	w.hold(span)
	n.outages--
}

// pause freezes a process, whose machine still takes bytes.
func (w *world) pause() {
	n, span := w.anyNode(), w.faultSpan()
	w.note("%s is paused for %s", n.name, span)
	defer w.tell(checker.Fault{Kind: checker.Down, Region: n.name})()
	n.pauses++
	w.hold(span)
	n.pauses--
}

// starve keeps the processor from some parts of a region.
func (w *world) starve() {
	n := w.anyNode()
	for i := range n.parts {
		if w.oneIn(3) {
			p := &n.parts[i]
			span := w.faultSpan()
			if p.Name == "links" { // status comes from there, and is due within the checker's grace
				span = min(span, time.Second)
			}
			w.note("the %s of %s is starved for %s", p.Name, n.name, span)
			p.starvedUntil = w.now + span
		}
	}
}

func (w *world) limitLinks() {
	n, limits := w.anyNode(), config.Links{MaxBytesPerSecond: w.scale(200, 200<<10), MaxEventsPerSecond: pick(w.chance, 0, w.scale(1, 100))}
	n.setLimits(limits)
	w.hold(w.faultSpan())
	n.setLimits(config.Links{})
}

func (n *node) setLimits(limits config.Links) {
	n.w.note("the links of %s are limited to %+v", n.name, limits)
	n.config.Links = limits
	if n.region != nil {
		n.region.SetLimits(limits)
	}
}

const outageLeaps = 72

// longOutage takes a region away for Options.Outage. Time passes in leaps, and
// between two of them the others work, and meet faults, at the usual pace.
func (w *world) longOutage() {
	const roundsBetween, noticedWithin = 24, 12 * time.Second
	span := w.opts.Outage
	outage := w.spawn(pick(w.chance, func() { w.isolateFor(span) }, func() { w.takeDown((*node).losePower, span) }))
	w.sleep(noticedWithin)
	for !outage.done {
		w.leap = span / outageLeaps
		for range roundsBetween {
			w.yield()
		}
	}
}
