package windows_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"replicator/internal/base/wire"
	"replicator/internal/fold"
	"replicator/internal/test/foldtest"
)

func TestABatchThatTakesSeveralStepsRevisesEachWindowOnce(t *testing.T) {
	m := newMesh(t, 1)
	s := randomSpec(t, m.rng, shapes[1])
	s.size, s.slide, s.gap, s.unit, s.lateness, s.filtered = 5*time.Hour, time.Minute, 0, "", 0, false
	m.apply(only(s))
	m.pass(time.Second)
	at := m.Now
	large := func() {
		events := make([]usage, 200) // in 300 windows each
		for i := range events {
			events[i] = usage{subject: "a", amount: "1", time: at}
		}
		m.publish(0, events...)
		m.pass(24 * time.Hour)
	}
	large()
	large()

	r := m.folded()
	m.checkValues(r, s)
	results := table(t, r, "w")
	if emitted := len(stream(t, r, "window.w")); len(results) != 300 || emitted != 600 {
		t.Errorf("%d windows were emitted %d times; want 300, closed once and revised once", len(results), emitted)
	}
	m.disturbed(r, func(*foldtest.Replica) {})
}

// allocated returns how many bytes fn allocates, which unlike its time does not depend on the machine.
func allocated(fn func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	fn()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// every publishes n events of the key k at intervals, with data from a format that takes the event's number.
func (s *story) every(from time.Time, interval time.Duration, n int, format string) {
	var events []string
	for i := range n {
		events = append(events, s.event("k", from.Add(time.Duration(i)*interval), fmt.Sprintf(format, s.ids)))
	}
	for some := range slices.Chunk(events, 10_000) {
		s.Publish(0, "s", some...)
	}
}

// stepwise lets time pass, and restarts the replica after each step of the fold that writes much. It returns
// the most that a step wrote, and requires the same digests as in a replica that is left in peace.
func (s *story) stepwise(d time.Duration, calm *foldtest.Replica) (most int) {
	s.t.Helper()
	s.Advance(d)
	s.Settle()
	s.r.Take(s.Batches...)
	state := func() (unsaved int, checkpoints uint64) {
		s.r.View(func(v fold.View) error {
			err := v.State.Flush()
			unsaved, checkpoints = v.State.Dirty()+v.Task("windows.w").Cached(), v.State.Durable()
			return err
		})
		return unsaved, checkpoints
	}
	s.r.Checkpoint()
	for _, before := state(); s.r.Step(); _, before = state() {
		written, after := state()
		if after != before {
			s.t.Error("one step wrote so much that a checkpoint fell due")
		}
		most = max(most, written)
		if written > 1<<20 {
			s.r.Checkpoint()
			s.r.Crash(s.rng)
			s.r.Take(s.Batches...)
		}
	}
	calm.Take(s.Batches...)
	calm.Drain()
	same(s.t, "the digests", s.r.Digests(), calm.Digests())
	return most
}

func (s *story) expectSmallSteps(d time.Duration) {
	s.t.Helper()
	if most := s.stepwise(d, foldtest.NewReplica(s.t, s.Members)); most > 12<<20 {
		s.t.Errorf("one step wrote %d MiB", most>>20)
	}
}

func TestBridgingSessionsCostsInProportionToTheirNumber(t *testing.T) {
	for _, replica := range []func(testing.TB, []string) *foldtest.Replica{foldtest.NewFirstReplica, foldtest.NewReplica} {
		for _, interval := range []time.Duration{4 * time.Second, -4 * time.Second} {
			cost := func(n int) uint64 {
				s := newStory(t, replica)
				s.rule("", "session: 3s, aggregates: {n: count, d: distinct(data.u)}")
				from := s.Now.AddDate(0, 0, -1)
				s.every(from, interval, n, `{"u":%d}`)
				s.pass(time.Minute)
				s.every(from.Add(interval/2), interval, n-1, `{"u":%d}`)
				bytes := allocated(func() { s.pass(time.Minute) })
				s.expect(fmt.Sprintf(`{"n":"%d","d":"%[1]d"}`, 2*n-1))
				all := stream(t, s.r, "window.w")
				replaces := all[len(all)-1].Data.Replaces
				if len(all) != n+1 || len(replaces) != n || !slices.IsSortedFunc(replaces, func(a, b wire.WindowResult) int { return a.Start.Compare(b.Start) }) {
					t.Fatalf("%d sessions gave %d events, and the last replaces %d, or not in order", n, len(all), len(replaces))
				}
				return bytes
			}
			if few, many := cost(250), cost(2000); many > 16*few {
				t.Errorf("eight times the sessions allocate %d times as much", many/few)
			}
		}
	}
}

func TestAnOpenSessionKeepsWhatItReplacesAcrossRestartsAndRuleChanges(t *testing.T) {
	for _, replica := range []func(testing.TB, []string) *foldtest.Replica{foldtest.NewFirstReplica, foldtest.NewReplica} {
		s := newStory(t, replica)
		s.rule("", "session: 3m, aggregates: {n: count}")
		from := s.Now.Add(-80 * time.Minute)
		s.every(from, 4*time.Minute, 20, `{"u":%d}`)
		s.pass(time.Second)
		s.every(from.Add(2*time.Minute), 2*time.Minute, 40, `{"u":%d}`)
		s.pass(time.Second)
		s.restart()
		s.send(s.Now, "{}")
		s.rule("", "session: 3m, aggregates: {m: count}")
		s.restart()
		s.pass(time.Hour)
		met := map[string]int{}
		checkStream(t, s.r, "w", met)
		s.expect(`{"m":"61"}`)
		same(t, "the replaced and the withdrawn", []int{met["replaces"], met[wire.WindowWithdrawn]}, []int{20, 0})
	}
}

var largeValues = `{"text":"%d` + strings.Repeat("x", 4000) + `"}`

func manyLatest(n int) string {
	var all []string
	for i := range n {
		all = append(all, fmt.Sprintf("a%d: latest(data.text)", i))
	}
	return "aggregates: {" + strings.Join(all, ", ") + "}"
}

func TestResultsTooLargeForOneRevisionAreWithdrawnFirst(t *testing.T) {
	s := newStory(t, foldtest.NewReplica)
	s.rule("", "session: 3s, "+manyLatest(8))
	from := s.Now.AddDate(0, 0, -1)
	s.every(from, 4*time.Second, 300, largeValues)
	s.pass(time.Minute)
	s.every(from.Add(2*time.Second), 4*time.Second, 299, `{"u":%d}`)
	s.expectSmallSteps(time.Minute)
	met := map[string]int{}
	checkStream(t, s.r, "w", met)
	longest := len(slices.MaxFunc(s.r.Derived("window.w"), func(a, b string) int { return len(a) - len(b) }))
	if met["replaces"] == 0 || met["replaces"]+met[wire.WindowWithdrawn] != 300 || longest > 5<<20 {
		t.Errorf("%d were replaced and %d withdrawn, in events of up to %d bytes", met["replaces"], met[wire.WindowWithdrawn], longest)
	}
}

func TestOneEventInManyLargeWindowsTakesSeveralSteps(t *testing.T) {
	s := newStory(t, foldtest.NewReplica)
	s.rule("", "sliding: {size: 500m, slide: 1m}, lateness: 1s, "+manyLatest(8))
	// Its first ten windows are sealed.
	s.every(s.Now.Add(-10*time.Minute), 0, 1, largeValues)
	s.expectSmallSteps(9 * time.Hour)
	s.expectOmitted(0, 1)
	if n := len(s.r.Derived("window.w")); n != 490 {
		t.Errorf("%d windows have closed", n)
	}
}

func TestLargeDistinctSetsMergeInSeveralSteps(t *testing.T) {
	s := newStory(t, foldtest.NewReplica)
	s.rule("", "key: [data.k], session: 3s, aggregates: {n: count, a: distinct(data.u), b: distinct(data.u), c: distinct(data.u), d: distinct(data.u)}")
	// Each value is stored with its key, so a long key makes a set large.
	key, from := `{"k":"`+strings.Repeat("k", 4000), s.Now.AddDate(0, 0, -1)
	s.every(from, 0, 900, key+`","u":%d}`)
	s.every(from.Add(4*time.Second), 0, 900, key+`","u":%d}`)
	s.pass(time.Minute)
	s.send(from.Add(4*time.Second), key+`","u":1}`)
	s.every(from.Add(2*time.Second), 0, 2, key+`","u":%d}`)
	s.expectSmallSteps(time.Minute)
	s.expect(`{"n":"1803","a":"1802","b":"1802","c":"1802","d":"1802"}`)
}
