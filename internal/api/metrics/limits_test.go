package metrics

import (
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"replicator/internal/api/requests"
	"replicator/internal/base/wire"
)

func (s *scrape) of(f family) map[string]float64 {
	values := map[string]float64{}
	for key, value := range s.values {
		if key.family == f {
			values[strings.TrimSpace(strings.ReplaceAll(key.labels, labelEnd, " "))] = value
		}
	}
	return values
}

func TestTheWorstQueuesStay(t *testing.T) {
	var all []wire.Queue
	for i := range 3 * maxQueues {
		waited := float64(10 + i)
		all = append(all, wire.Queue{Kind: wire.QueueConsumer, Stream: "slow", Name: fmt.Sprint(i), TimeInQueueSeconds: waited, TargetSeconds: 1e6, BreachRatio: new(waited / 1e6)})
	}
	all = append(all,
		wire.Queue{Kind: wire.QueueConsumer, Stream: "urgent", Name: "b", TimeInQueueSeconds: 2, TargetSeconds: 1, BreachRatio: new(2.0)},
		wire.Queue{Kind: wire.QueueLink, Name: "b"})
	var s scrape
	s.addQueues(all)
	times, ratios := s.of(timeInQueue), s.of(breachRatio)
	if _, hasLink := times["link:b"]; len(times) != maxQueues || !hasLink || times["slow 2999"] != 3009 || times["slow 2001"] != 2011 {
		t.Errorf("%d times, of which the link's is there: %v, and the worst is %v", len(times), hasLink, times["slow 2999"])
	}
	if len(ratios) != maxQueues || ratios["urgent b"] != 2 || s.of(target)["urgent"] != 1 || s.of(omittedQueues)[""] != 2*maxQueues+2 {
		t.Errorf("%d ratios, the breach %v, omitted %v", len(ratios), ratios["urgent b"], s.of(omittedQueues))
	}
}

func TestScrapesNeitherWaitForNorPileUpBehindAStuckRegion(t *testing.T) {
	n, release := New("test", slog.New(slog.DiscardHandler)), make(chan struct{})
	var taken atomic.Int32
	take := func() (requests.Census, error) {
		taken.Add(1)
		<-release
		return requests.Census{StuckSagas: 7}, nil
	}
	for range 3 {
		if _, complete := n.takeCensus(take, time.Millisecond); complete {
			t.Error("a census that hangs is complete")
		}
	}
	close(release)
	n.Wait()
	if taken.Load() != 1 {
		t.Errorf("%d were begun", taken.Load())
	}
	if c, complete := n.takeCensus(take, time.Minute); !complete || c.StuckSagas != 7 || taken.Load() != 2 {
		t.Errorf("afterwards: %+v, %v", c, complete)
	}
}
