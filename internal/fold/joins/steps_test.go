package joins_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"replicator/internal/fold"
	"replicator/internal/storage/keyspace"
	"replicator/internal/storage/store"
	"replicator/internal/test/foldtest"
)

// padded returns events of one key and time, whose type is the first letter of their ids.
func (s *story) padded(prefix string, count, pad int, at time.Duration) (events []string) {
	for i := range count {
		events = append(events, eventAt(fmt.Sprint(prefix, i), prefix[:1], s.began.Add(at), fmt.Sprintf(`{"k":"hot","pad":%q}`, strings.Repeat("x", pad))))
	}
	return events
}

// stepwise folds what has been written, and returns how many events each step added to the join's stream.
func (s *story) stepwise(between func()) (emitted []int) {
	length := func() (n uint64) {
		s.replica.View(func(v fold.View) error {
			_, n = v.Derived.Extent("join.j")
			return nil
		})
		return n
	}
	s.Settle()
	s.replica.Take(s.Batches...)
	for before := length(); s.replica.Step(); before = length() {
		emitted = append(emitted, int(length()-before))
		between()
	}
	return emitted
}

// storedUnder returns the bytes of the values under a prefix.
func (s *story) storedUnder(prefix []byte) (size int) {
	s.replica.View(func(v fold.View) error {
		v.State.Scan(prefix, store.PrefixEnd(prefix), func(_, value []byte) bool {
			size += len(value)
			return true
		})
		return nil
	})
	return size
}

func (s *story) storedOutput() int { return s.storedUnder(keyspace.DerivedEvents.Named("join.j")) }

func TestNoStepWritesMuchMoreThanAMebibyte(t *testing.T) {
	for name, c := range map[string]struct{ lefts, rights, leftPad, rightPad, want int }{
		"many to many":       {60, 60, 600, 600, 3600},
		"one meets many":     {2000, 1, 2 << 10, 0, 2000},
		"a large one":        {50, 1, 0, 200 << 10, 50},
		"many large ones":    {50, 1, 200 << 10, 0, 50},
		"all expire at once": {2000, 0, 2 << 10, 0, 2000},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t, clicks(quick))
			s.publish(0, s.padded("l", c.lefts, c.leftPad, 0)...)
			if c.rights > 0 {
				s.Publish(1, "s", s.padded("r", c.rights, c.rightPad, 0)...)
			}
			s.Advance(24 * time.Hour)
			before, most := 0, 0
			s.stepwise(func() {
				after := s.storedOutput()
				before, most = after, max(most, after-before)
			})
			all := s.replica.Derived("join.j")
			if len(all) != c.want {
				t.Fatalf("got %d events, want %d", len(all), c.want)
			}
			if most > 5<<18 {
				t.Errorf("one step wrote %d bytes", most)
			}
		})
	}
}

func TestALargeEventIsStoredOnceForAllItsMatches(t *testing.T) {
	const each, pad = 12, 50_000
	for _, settings := range []string{"within: 1m", "within: 1m, lateness: 1m"} {
		s := newStory(t, "retention: 1h\n"+clicks(settings+", idle_after: 10s"))
		s.publish(0, s.padded("l", each, pad, time.Minute)...)
		s.restart()
		s.publish(1, s.padded("r", each, pad, time.Minute)...)
		all := s.replica.Derived("join.j")
		if stored := s.storedOutput(); len(all) != each*each || stored > 2*each*pad+1000*len(all) {
			t.Fatalf("%d pairs take %d bytes", len(all), stored)
		}
		for i, raw := range all {
			l, r := gjson.Get(raw, "data.left"), gjson.Get(raw, "data.right")
			if l.Get("id").Str != fmt.Sprint("l", i%each) || r.Get("id").Str != fmt.Sprint("r", i/each) || len(l.Get("data.pad").Str+r.Get("data.pad").Str) != 2*pad {
				t.Fatalf("pair %d is %.300s", i, raw)
			}
		}
		s.pass(30 * time.Minute)
		s.pass(3 * time.Hour)
		s.restart()
		if left := s.storedOutput() + s.storedUnder(keyspace.Joins.Key()); left > 1000 {
			t.Errorf("with %s, %d bytes are left", settings, left)
		}
	}
}

func TestAnArrivalGoesOnAfterACrashAtAnyStep(t *testing.T) {
	s := newStory(t, clicks(quick))
	s.publish(0, s.padded("l", 3000, 600, 0)...)
	s.pass(24 * time.Hour)
	// It reaches the limit on bytes, and each match replaces a report.
	s.Publish(1, "s", s.padded("r", 1, 12_000, 0)...)
	rng := rand.New(rand.NewPCG(1, 1))
	emitted := s.stepwise(func() {
		s.replica.Checkpoint()
		s.replica.Crash(rng)
		s.replica.Take(s.Batches...)
	})
	s.expect("sys.rejected", "r0")
	matches := 0
	for _, n := range emitted {
		matches += n
	}
	if matches < 2500 || slices.Max(emitted) > matches/3 {
		t.Errorf("the steps emitted %v", emitted)
	}
	calm := foldtest.NewReplica(t, s.Members)
	calm.Take(s.Batches...)
	calm.Drain()
	if got := len(calm.Derived("join.j")); got != 3000+matches || !slices.Equal(calm.Digests(), s.replica.Digests()) {
		t.Errorf("the calm replica has %d events, and the other %d", got, len(s.replica.Derived("join.j")))
	}
}

func TestPassingOverExpiredEntriesTakesSteps(t *testing.T) {
	s := newStory(t, "retention: 1h\n"+clicks("within: 1m"))
	// They wait for a time that has not come, so they stay in the store past retention.
	s.publish(0, s.padded("l", 2500, 600, 100*time.Hour)...)
	s.pass(3 * time.Hour)
	s.Publish(1, "s", s.padded("r", 20, 0, 100*time.Hour)...)
	if steps := len(s.stepwise(func() {})); steps < 40 {
		t.Errorf("40 MiB were passed over in %d steps", steps)
	}
	s.expect("join.j")
}

func TestSemanticsOneKeepsItsOrderOfReportsAndItsWholeArrivals(t *testing.T) {
	h := foldtest.NewHistory(t, 2)
	s := &story{History: h, t: t, replica: foldtest.NewFirstReplica(t, h.Members), began: h.Now}
	s.apply(clicks(quick))
	s.publish(0, s.padded("l", 70, 0, 0)...)
	unreadable := func(id string) string { return eventAt(id, "r", s.began, `{"k":"`+strings.Repeat("x", 5000)+`"}`) }
	s.Publish(1, "s", append(s.padded("ra", 1, 512<<10, 0), unreadable("x"))...)
	if most := slices.Max(s.stepwise(func() {})); most != 63 {
		t.Errorf("before the switch, a step emitted at most %d", most)
	}
	before := s.storedOutput()
	if before < 63*512<<10 {
		t.Errorf("before the switch, the pairs take only %d bytes", before)
	}
	s.Switch()
	s.Publish(1, "s", append(s.padded("rb", 1, 512<<10, 0), unreadable("y"))...)
	s.stepwise(func() {})
	if added := s.storedOutput() - before; added > 1<<20 || len(s.replica.Derived("join.j")) != 2*63 {
		t.Errorf("after the switch, the pairs take %d bytes", added)
	}
	s.expect("sys.rejected", "ra0", "x", "y", "rb0")
}
