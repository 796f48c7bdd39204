package workflow

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"replicator/internal/event"
	"replicator/internal/test/foldtest"
	"replicator/vclock"
)

func padded(fill string, size int) string {
	return fmt.Sprintf(`{"amount":7,"pad":%q}`, strings.Repeat(fill, size))
}

func answerWith(command event.Event, id, outcome, data string) string {
	return fmt.Sprintf(`{"specversion":"1.0","id":%q,"source":"worker","type":"%s.%s","causationid":%q,"data":%s}`, id, command.Type(), outcome, command.ID(), data)
}

// storedUnder returns the bytes of the values whose keys begin with a byte.
func (s *site) storedUnder(prefix byte) (size int) {
	s.state.Scan([]byte{prefix}, []byte{prefix + 1}, func(_, value []byte) bool {
		size += len(value)
		return true
	})
	return size
}

// manyStarts returns starts whose instances come to more than a checkpoint.
func manyStarts() (starts []string) {
	for i := range 12 {
		starts = append(starts, foldtest.Event(fmt.Sprint("s", i), "placed", fmt.Sprint("o", i), padded("x", 900<<10)))
	}
	return starts
}

// crashAtLastCheckpoint lets the driver read the journal, and ends it with what its last checkpoint held.
func (s *site) crashAtLastCheckpoint() {
	_, err := s.driver.Names()
	s.must(err)
	s.must(s.state.Flush())
	s.kill()
}

func TestLargeDataIsStoredOnceAndGoesWithItsInstance(t *testing.T) {
	const size = 100_000
	s := newStory(t, twoSteps)
	s.publish("orders", foldtest.Event("s", "placed", "a", padded("s", size)))
	s.rest()
	s.publish("work", answerWith(s.commands[0], "paid", "done", padded("r", size)))
	s.must(s.driver.Save())
	s.kill()
	s.expect("a", "running", "charge", "reserve")
	sent := gjson.ParseBytes(s.commands[1].Data())
	if sent.Get("start").Raw != padded("s", size) || sent.Get("results.pay").Raw != padded("r", size) {
		t.Errorf("the command is %.300s", sent.Raw)
	}
	for _, at := range s.sites {
		shown, _ := at.show("a")
		if string(shown.Steps[0].Result) != padded("r", size) || string(shown.Timeline[2].Data) != padded("r", size) {
			t.Errorf("r%d shows the result %.100s", at.n, shown.Steps[0].Result)
		}
		if instances, data := at.storedUnder(instanceKeys), at.storedUnder(dataKeys); instances > 1000 || data != 2*len(padded("s", size)) {
			t.Errorf("r%d stores %d bytes in the instance, and %d apart", at.n, instances, data)
		}
	}
	s.succeed()
	s.Advance(2 * s.Fold.Progress().Rules.Retention)
	s.publish("orders", foldtest.Event("again", "placed", "a", padded("s", size)))
	s.expect("a", "running", "charge", "reserve", "charge")
	s.succeed()
	s.succeed()
	s.Advance(2 * s.Fold.Progress().Rules.Retention)
	s.rest()
	for _, at := range s.sites {
		if left := at.storedUnder(dataKeys); left > 0 {
			t.Errorf("r%d keeps %d bytes", at.n, left)
		}
	}
}

func TestAnInstanceHoldsItsDataUntilTheSwitch(t *testing.T) {
	s := newStory(t, "")
	for _, at := range s.sites {
		at.Replica = foldtest.NewFirstReplica(t, s.Members)
		at.kill()
	}
	s.apply(twoSteps)
	s.publish("orders", foldtest.Event("s", "placed", "a", padded("s", 10_000)))
	s.expect("a", "running", "charge")
	s.must(s.driver.Save())
	if meta, _ := s.state.Get([]byte{metaKey}); meta[0] != 1 || s.storedUnder(dataKeys) > 0 {
		t.Fatalf("before the switch, the store has format %d", meta[0])
	}
	s.Switch()
	s.succeed()
	s.expect("a", "running", "charge", "reserve")
	s.must(s.driver.Save())
	if meta, _ := s.state.Get([]byte{metaKey}); meta[0] != 2 || s.storedUnder(instanceKeys) > 1000 {
		t.Errorf("after the switch, the store has format %d, and the instance %d bytes", meta[0], s.storedUnder(instanceKeys))
	}
}

func TestABatchGoesOnFromACheckpointWithinIt(t *testing.T) {
	s := newStory(t, twoSteps)
	b := s.Publish(0, "orders", manyStarts()...)
	s.receive()
	s.crashAtLastCheckpoint()
	if at := s.driver.position; !at.Has(vclock.Dot{Origin: b.Origin, Seq: b.First}) || at.Has(b.Last()) {
		t.Fatalf("the checkpoint is at %v, and the batch ends at %v", at, b.Last())
	}
	for i := range b.Count {
		s.expect(fmt.Sprint("o", i), "running", "charge")
	}
}

func TestANewRuleReadsABacklogWithCheckpoints(t *testing.T) {
	s := newStory(t, "")
	s.Rules(0, twoSteps)
	b := s.Publish(0, "orders", manyStarts()...)
	s.receive()
	s.step(100)
	s.settle()
	s.crashAtLastCheckpoint()
	if first, last := s.driver.load(checkout("o0")), s.driver.load(checkout("o11")); first == nil || last != nil {
		t.Fatalf("the checkpoint has the first instance: %v; the last: %v", first != nil, last != nil)
	}
	for i := range b.Count {
		s.expect(fmt.Sprint("o", i), "running", "charge")
	}
}

func TestATimelineIsBoundedHoweverLargeTheAnswers(t *testing.T) {
	s := newStory(t, strings.Replace(twoSteps, "charge, timeout: 1h", "charge, timeout: 1s, retries: 6", 1))
	s.place("a")
	for i := range 7 {
		s.rest()
		s.publish("work", answerWith(s.commands[i], fmt.Sprint("f", i), "failed", padded(fmt.Sprint(i), 900<<10)))
		s.Advance(startGrace)
	}
	s.publish("work", answerWith(s.commands[0], "long", strings.Repeat("x", 100_000)+".done", "{}"))
	s.rest()
	shown, _ := s.show("a")
	whole, omitted := 0, 0
	for _, line := range shown.Timeline {
		if len(line.Data) > 900<<10 {
			whole++
		}
		if line.DataOmitted {
			omitted++
		}
	}
	if whole != 5 || omitted != 2 || s.storedUnder(instanceKeys) > 5000 {
		t.Errorf("%d lines have their data and %d do not, and the instance has %d bytes", whole, omitted, s.storedUnder(instanceKeys))
	}
}
