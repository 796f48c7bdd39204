package windows_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"replicator/internal/test/foldtest"
)

const summed = "aggregates: {sum: sum(data.n), top: max(data.top)}, outputs: {due: sum * 2}, "

func (s *story) expectAnnounced(want ...string) {
	s.t.Helper()
	var got []string
	for _, text := range s.r.Derived("window.w") {
		var e struct {
			Type string
			Data struct {
				Threshold string
				Values    struct{ Sum string }
			}
		}
		if err := json.Unmarshal([]byte(text), &e); err != nil {
			s.t.Fatal(err)
		}
		if e.Type == "window.threshold" {
			got = append(got, fmt.Sprint(e.Data.Threshold, " at ", e.Data.Values.Sum))
		}
	}
	same(s.t, "what was announced", got, want)
}

func TestAThresholdIsAnnouncedAtTheEventThatCrossesItOnceForEachWindow(t *testing.T) {
	s := newStory(t, foldtest.NewReplica)
	s.rule("", "tumbling: 1h, "+summed+"thresholds: {quota: sum > 10, spent: due >= 40, peak: top > 0}")
	first := s.Now
	s.send(first, `{"n":10}`)
	s.expectAnnounced()
	s.send(first, `{"n":1}`, `{"n":-5}`, `{"n":6}`)
	s.expectAnnounced("quota at 11")
	s.restart()
	s.pass(2 * time.Hour)
	s.send(first, `{"n":8}`)
	s.send(s.Now, `{"n":30}`)
	s.expectAnnounced("quota at 11", "spent at 20", "quota at 30", "spent at 30")
}

func TestAChangedRuleAnnouncesOnlyWhatIsNew(t *testing.T) {
	s := newStory(t, foldtest.NewReplica)
	s.rule("", "tumbling: 1h, "+summed+"thresholds: {kept: sum > 10, raised: sum > 10}")
	s.send(s.Now, `{"n":15}`)
	s.rule("", "tumbling: 1h, "+summed+"thresholds: {added: sum > 1, raised: sum > 20, kept: sum > 10}")
	s.restart()
	s.send(s.Now, `{"n":1}`, `{"n":10}`)
	s.pass(2 * time.Hour)
	all := []string{"kept at 15", "raised at 15", "added at 16", "raised at 26"}
	s.expectAnnounced(all...)

	// A window that gets no further event announces when it closes.
	s.rule("", "tumbling: 1h, "+summed+"thresholds: {kept: sum > 10, last: sum > 25}")
	s.expectAnnounced(append(all, "last at 26")...)
}

func TestSessionsThatMergeAnnounceNothingAgain(t *testing.T) {
	s := newStory(t, foldtest.NewReplica)
	s.rule("", "session: 10m, "+summed+"thresholds: {some: sum > 4, many: sum > 7}")
	s.send(s.Now.Add(-30*time.Minute), `{"n":1}`, `{"n":1}`)
	s.send(s.Now.Add(-15*time.Minute), `{"n":5}`)
	s.send(s.Now.Add(-22*time.Minute), `{"n":1}`)
	s.expectAnnounced("some at 5", "many at 8")
}
