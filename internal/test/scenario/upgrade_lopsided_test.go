package scenario

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
	"time"

	"replicator/client"
)

// Where a step ends decides the order of some results, and this program bounds its steps otherwise than
// the first release. So each of these rules gets batches that take several steps in both.
const lopsidedRules = `
streams:
  orders: {conflicts: {policy: fields, compensate: {set: undo}}}
windows:
  sliding: {stream: usage, sliding: {size: 8m, slide: 1m}, out_of_order: 0s, idle_after: 200ms, aggregates: {n: sum(data.amount), kinds: distinct(data.amount)}}
  sealed: {stream: usage, sliding: {size: 8m, slide: 1m}, lateness: 1s, idle_after: 200ms, aggregates: {n: count}}
  large: {stream: usage, tumbling: 1m, out_of_order: 0s, idle_after: 200ms, aggregates: {a: latest(data.amount), b: latest(data.amount), c: latest(data.amount)}}
  session: {stream: visits, session: 3s, out_of_order: 0s, idle_after: 200ms, aggregates: {n: count, kinds: distinct(data.amount)}}
joins:
  pairs: {left: {stream: usage, types: [l]}, right: {stream: usage, types: [r], where: data.amount != "" || data.none > 0}, within: 1h, idle_after: 200ms}
`

// lopsided publishes the same events on every run.
type lopsided struct {
	*fleet
	rng       *rand.Rand
	published int
}

// send publishes n events as one batch. It sets their ids.
func (l *lopsided) send(stream string, n int, each func(i int) usage) {
	var list []usage
	for i := range n {
		u := each(i)
		u.id = fmt.Sprint(l.published + i)
		list = append(list, u)
	}
	l.published += n
	l.publish("a", stream, encode(list...))
}

// use has many keys, one hot key in the join, large values, and values that rules reject.
func (l *lopsided) use(n int) {
	large := fmt.Sprintf("%q", strings.Repeat("x", 4000))
	l.send("usage", n, func(i int) usage {
		u := usage{kind: "l", key: fmt.Sprint("k", l.rng.IntN(n/8)), at: longAgo.Add(time.Duration(l.rng.IntN(600)) * time.Second), amount: fmt.Sprint(i % 50)}
		switch turn := i % 60; {
		case turn < 2:
			u.kind, u.key, u.amount = []string{"l", "r"}[turn], "hot", large
		case turn == 2:
			u.kind, u.amount = "r", `""`
		case turn < 15:
			u.amount = large
		default:
			u.kind = "other"
		}
		return u
	})
}

// visit publishes at the given seconds.
func (l *lopsided) visit(seconds []int) {
	l.send("visits", len(seconds), func(i int) usage {
		return usage{kind: "t", key: "k", at: longAgo.Add(time.Duration(seconds[i]) * time.Second), amount: fmt.Sprint(seconds[i] % 200)}
	})
}

// write has both regions write a large key without knowing of each other.
func (l *lopsided) write() {
	l.isolate("b")
	for _, region := range l.regions {
		writes := keyedWrite(fmt.Sprint("large", l.published), "set", "k", largeField(20_000))
		for i := range 200 {
			data := fmt.Sprintf(`{"f%d":%d}`, l.rng.IntN(20), l.rng.IntN(3))
			writes = append(writes, keyedWrite(fmt.Sprint(l.published, "-", i), "set", "k", data)...)
		}
		l.published += len(writes)
		l.publish(region, "orders", writes)
	}
	l.isolate("")
}

// agree waits until the rules have nothing left to do, and requires the same digests.
func (l *lopsided) agree() {
	l.t.Helper()
	l.converge(l.published)
	for _, rule := range []string{"sliding", "sealed", "large", "session"} {
		l.eventually(l.closed(rule))
	}
	l.eventually(l.sameDigests)
}

func TestUntilAnUpgradeIsFinalLopsidedInputGivesWhatTheFirstReleaseGives(t *testing.T) {
	l := &lopsided{fleet: newFleet(t, "a b", nil), rng: rand.New(rand.NewPCG(1, 1))}
	l.programs = map[string]string{"a": firstRelease(t)}
	for _, region := range l.regions {
		l.serve(region)
	}
	l.apply(lopsidedRules)
	var sessions, gaps []int
	for _, i := range l.rng.Perm(400) {
		sessions, gaps = append(sessions, 4*i), append(gaps, 4*i+2)
	}
	l.use(5000)
	l.visit(sessions)
	l.write()
	l.agree()

	// These come after their windows have closed, and bridge the sessions.
	l.use(1000)
	l.visit(gaps[:300])
	l.signal("b", syscall.SIGKILL)
	l.serve("b")
	l.visit(gaps[300:350])
	l.agree()

	// Every rule reads history, in slices between which more batches come.
	changed := strings.NewReplacer("kinds:", "sorts:", "c: latest", "d: latest", "session: 3s", "session: 5s", "pairs:", "more:").Replace(lopsidedRules)
	_, err := l.clients["a"].ApplyRules(t.Context(), []byte(changed), client.ApplyOptions{})
	must(t, err)
	l.use(500)
	l.visit(gaps[350:])
	l.inForce(2)
	l.agree()
	digests, err := l.clients["b"].Digests(t.Context())
	must(t, err)
	for _, stream := range []string{"sys.compensations", "sys.rejected", "sys.late", "join.pairs", "join.more", "window.sliding", "window.large", "window.session"} {
		if digests[stream] == (client.Digest{}) {
			t.Errorf("%s is empty", stream)
		}
	}
}
