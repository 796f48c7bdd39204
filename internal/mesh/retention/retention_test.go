package retention_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"replicator/internal/journal/batch"
	"replicator/internal/mesh/retention"
	"replicator/internal/test/foldtest"
	"replicator/internal/test/script"
	"replicator/vclock"
)

// story is a mesh of the regions r0, r1 and r2, as the journal and the real fold of r0 see it.
// Each batch has a segment of its own, so that a script can speak of single events.
type story struct {
	t       *testing.T
	history *foldtest.History
	replica *foldtest.Replica
	events  map[string]*batch.Batch
	order   []string
	holds   map[string]retention.Hold
}

func TestTrimming(t *testing.T) {
	script.Run(t, "testdata", func(t *testing.T) func(script.Command) string {
		h := foldtest.NewHistory(t, 3)
		s := &story{t: t, history: h, replica: foldtest.NewReplica(t, h.Members), events: map[string]*batch.Batch{}, holds: map[string]retention.Hold{}}
		return s.do
	})
}

func (s *story) do(c script.Command) (output string) {
	switch c.Name {
	case "rules": // rules retention=D
		document := fmt.Sprintf("retention: %s\ndedup_window: %[1]s\n", c.Options["retention"])
		s.history.Rules(0, document)
		s.history.Settle()
	case "publish": // publish EVENT in=REGION [as=ID]
		name := c.Args[0]
		s.events[name] = s.history.Publish(s.region(c.Options["in"]), "s", foldtest.Event(cmp.Or(c.Options["as"], name), "t", "k", "1"))
		s.order = append(s.order, name)
	case "tick": // tick NAME in=REGION
		s.events[c.Args[0]] = s.history.Tick(s.region(c.Options["in"]))
		s.order = append(s.order, c.Args[0])
	case "deliver": // deliver FROM TO, which confirms what it got
		s.history.Deliver(s.region(c.Args[0]), s.region(c.Args[1]))
		s.history.Tick(s.region(c.Args[1]))
	case "pass": // pass DURATION
		d, err := time.ParseDuration(c.Args[0])
		if err != nil {
			s.t.Fatal(err)
		}
		s.history.Advance(d)
	case "settle": // every region gets everything, and confirms it
		s.history.Settle()
		s.history.Settle()
	case "checkpoint":
		s.replica.Checkpoint()
	case "hold": // hold NAME from=EVENT, by its stamp, or after=EVENT, by the clock of its batch
		if from := s.events[c.Options["from"]]; from != nil {
			s.holds[c.Args[0]] = retention.Since(c.Args[0], from.Stamp)
		} else {
			s.holds[c.Args[0]] = retention.Beyond(c.Args[0], s.clockAt(s.events[c.Options["after"]]))
		}
	case "release": // release NAME
		delete(s.holds, c.Args[0])
	case "trim":
		output = s.trim()
	case "twins":
		output = s.twins()
	default:
		s.t.Fatalf("no command %q", c.Name)
	}
	s.take()
	return output
}

func (s *story) region(name string) int { return slices.Index(s.history.Members, name) }

// take stores and folds what has reached r0.
func (s *story) take() {
	for _, b := range s.history.Batches {
		if s.history.Held(0).Has(b.Last()) {
			s.replica.Journal.RollBefore(math.MaxInt64)
			s.replica.Take(b)
		}
	}
	s.replica.Drain()
}

// clockAt returns the journal's clock just after a batch.
func (s *story) clockAt(b *batch.Batch) (clock vclock.Clock) {
	for _, earlier := range s.history.Batches[:slices.Index(s.history.Batches, b)+1] {
		clock = clock.With(earlier.Last())
	}
	return clock
}

func (s *story) trim() string {
	var holds []retention.Hold
	for _, name := range slices.Sorted(maps.Keys(s.holds)) {
		holds = append(holds, s.holds[name])
	}
	plan := retention.For(s.replica.Fold.Checkpointed().Retention(), s.replica.Journal.Heads(), holds...)
	s.replica.TrimBy(plan)
	var lines []string
	for _, name := range s.order {
		b, fate := s.events[name], "is gone"
		if !s.replica.Journal.Trimmed().Has(b.Last()) {
			fate = "is kept by " + cmp.Or(plan.KeptBy(b.Stamp, s.clockAt(b)), "an older segment")
		}
		lines = append(lines, name+" "+fate)
	}
	return strings.Join(lines, "\n")
}

// twins lists the events that the fold still knows it has dropped.
func (s *story) twins() string {
	var names []string
	for _, name := range s.order {
		dropped, err := s.replica.Fold.Dropped(s.events[name])
		if err != nil {
			s.t.Fatal(err)
		}
		if dropped.Len() > 0 {
			names = append(names, name)
		}
	}
	return "known as dropped: " + cmp.Or(strings.Join(names, ", "), "none")
}
