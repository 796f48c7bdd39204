package skew_test

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/base/clock"
	"replicator/internal/journal/skew"
)

type fakeClock struct {
	clock.Clock
	elapsed, offset time.Duration
}

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func (c *fakeClock) Wall() time.Time        { return start.Add(c.elapsed + c.offset) }
func (c *fakeClock) Elapsed() time.Duration { return c.elapsed }

func TestOnlyABelievableWallClockIsStampedFrom(t *testing.T) {
	const h, s = time.Hour, time.Second
	// Times are offsets from the true time.
	type step struct {
		wall   time.Duration
		peers  []time.Duration
		want   time.Duration
		alarms []string
	}
	peers := func(offsets ...time.Duration) []time.Duration { return offsets }
	ahead := []string{"of here is 1h ahead"}
	for name, steps := range map[string][]step{
		"a small step is believed":       {{}, {wall: 30 * s, want: 30 * s}},
		"a jump, alone, then corrected":  {{}, {h, nil, 0, ahead}, {h, nil, 0, ahead}, {}},
		"a jump back, alone":             {{}, {wall: -h, want: -h}},
		"a jump beside one peer":         {{peers: peers(0)}, {h, peers(0), 0, ahead}},
		"a jump back beside a peer":      {{peers: peers(0)}, {-h, peers(0), 0, []string{"of here is 1h behind"}}},
		"a second jump is described":     {{}, {h, nil, 0, ahead}, {3 * h, nil, 0, []string{"of here is 3h ahead"}}},
		"ahead from the start":           {{h, peers(0), 0, ahead}, {h, nil, 0, ahead}, {}},
		"all clocks are stepped":         {{peers: peers(0)}, {wall: h, peers: peers(h), want: h}},
		"one peer falls behind":          {{peers: peers(0)}, {0, peers(-h), 0, []string{"of p is 1h behind"}}, {peers: peers(0)}},
		"two peers outvote":              {{h, peers(h, h), h, nil}, {h, peers(0, 0), 0, ahead}},
		"peers ahead are never followed": {{0, peers(h, h), 0, []string{"of p is 1h ahead", "of q is 1h ahead"}}},
		"one of two peers agrees":        {{0, peers(0, -h), 0, []string{"of q is 1h behind"}}},
	} {
		t.Run(name, func(t *testing.T) {
			c := &fakeClock{offset: steps[0].wall}
			board := alarm.NewBoard(c, slog.New(slog.DiscardHandler))
			g, heard := skew.NewGuard("here", time.Minute, c, board), false
			for i, st := range steps {
				c.elapsed, c.offset = c.elapsed+time.Minute, st.wall
				// Peers report every second, so the second round sees them all.
				for range 2 {
					c.elapsed += s
					for p, offset := range st.peers {
						g.Observe("pq"[p:p+1], start.Add(c.elapsed+offset))
						heard = true
					}
				}
				got, alarms := g.Now().Sub(start.Add(c.elapsed)), board.List()
				if got != st.want || len(alarms) != len(st.alarms) || g.Heard() != heard {
					t.Fatalf("step %d: off by %v with %v; want %v with %q", i, got, alarms, st.want, st.alarms)
				}
				for k, a := range alarms {
					if !strings.Contains(a.Detail, st.alarms[k]) {
						t.Errorf("step %d: got %q, want %q", i, a.Detail, st.alarms[k])
					}
				}
			}
		})
	}
}
