package freshness

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"replicator/internal/base/wire"
	"replicator/vclock"
)

func TestOnlyWhatWasRelayedExcusesALinkThatIsDown(t *testing.T) {
	const now = vclock.Stamp(time.Hour)
	ago := func(seconds time.Duration) vclock.Stamp { return now.Add(-seconds * time.Second) }
	for name, c := range map[string]struct {
		lag  float64
		last arrival
		want float64
	}{
		"relayed":                      {60, arrival{ago(1), ago(0)}, 0},
		"the relay has a backlog":      {60, arrival{ago(40), ago(0)}, 40},
		"the relay has stopped":        {60, arrival{ago(10), ago(10)}, 10},
		"not relayed":                  {60, arrival{ago(61), ago(60)}, 60},
		"only just cut":                {1, arrival{ago(1), ago(1)}, 1},
		"never heard":                  {60, arrival{}, 60},
		"last heard with a fast clock": {20, arrival{ago(-10), ago(19)}, 20},
	} {
		whole, ofStreams := linkQueues(wire.Peer{Region: "west", State: wire.PeerDown, LagSeconds: c.lag}, c.last, now)
		if whole.TimeInQueueSeconds != c.lag || ofStreams.TimeInQueueSeconds != c.want {
			t.Errorf("%s: the link has %+v, and its streams %+v; want %v and %v", name, whole, ofStreams, c.lag, c.want)
		}
	}
}

func TestSettlingEndsWithTheSlowestLinkThatItWaitsFor(t *testing.T) {
	links := []wire.Queue{
		{Name: "up", TimeInQueueSeconds: 0.2}, {Name: "down", TimeInQueueSeconds: 60},
		{Name: "quick", TimeInQueueSeconds: 60, SecondsLeft: new(5.0)}, {Name: "slow", TimeInQueueSeconds: 60, SecondsLeft: new(90.0)},
	}
	for peers, want := range map[string]float64{"": 0, "up": 0, "quick up": 5, "slow quick": 90, "quick down": 0, "quick unlinked": 0} {
		if got := *cmp.Or(untilHeard(links, strings.Fields(peers)), new(0.0)); got != want {
			t.Errorf("waiting for %q: got %v seconds left, want %v", peers, got, want)
		}
	}
}
