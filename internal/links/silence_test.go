package links

import (
	"slices"
	"testing"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/base/wire"
	"replicator/internal/links/linkpb"
	"replicator/internal/links/peernet"
	"replicator/internal/test/script"
	"replicator/transport"
)

// noticeWithin is how long status may overlook a peer that has gone.
const noticeWithin = 10 * time.Second

// mutableNetwork takes connections even while it is muted, but then moves no bytes.
type mutableNetwork struct {
	*scriptedNetwork
	muted bool
	// renewed ends the connection that is open, as a new certificate does.
	renewed bool
}

func (n *mutableNetwork) Connect(region, _ string, _ int32, _ func()) peernet.Conn {
	n.renewed = false
	return &mutableConn{scriptedConn: &scriptedConn{scriptedNetwork: n.scriptedNetwork, peer: region}, network: n}
}

type mutableConn struct {
	*scriptedConn
	network *mutableNetwork
}

func (c *mutableConn) Received() uint64 {
	if c.network.muted {
		return c.received
	}
	return c.scriptedConn.Received()
}

func (c *mutableConn) Watch(h *linkpb.Hello) peernet.Stream[*linkpb.Beat] {
	return mutableBeats{c.scriptedConn.Watch(h), c.network}
}

type mutableBeats struct {
	peernet.Stream[*linkpb.Beat]
	network *mutableNetwork
}

func (b mutableBeats) Next() (beat *linkpb.Beat, ok bool, err error) {
	switch {
	case b.network.renewed:
		return nil, false, peernet.ErrRenewed
	case b.network.muted:
		return nil, false, nil
	}
	return b.Stream.Next()
}

func TestASilentPeerShowsAsDownInTime(t *testing.T) {
	for name, c := range map[string]struct {
		addresses   []string
		everySecond func(*story, *mutableNetwork)
	}{
		"while the limits change": {[]string{"a"}, func(s *story, _ *mutableNetwork) {
			s.links.SetLimits(transport.Limits{BytesPerSecond: 1<<20 + s.clock.elapsed.Microseconds()/8})
		}},
		"while certificates change": {[]string{"a"}, func(_ *story, n *mutableNetwork) { n.renewed = true }},
		"with five nodes to try":    {[]string{"a1", "a2", "a3", "a4", "a5"}, func(*story, *mutableNetwork) {}},
	} {
		t.Run(name, func(t *testing.T) {
			s := &story{t: t}
			s.network = scriptedNetwork{story: s, peers: map[string][]*draft{"a": nil}, beats: map[string]*scriptedBeats{}}
			s.do(script.Command{Name: "members", Args: []string{"a"}})
			network := &mutableNetwork{scriptedNetwork: &s.network}
			s.opts.Network, s.opts.Peers["a"] = network, c.addresses
			s.links = New(s.opts)
			look := func() (down, alarmed bool) {
				s.clock.elapsed += lookEvery
				if s.clock.elapsed%time.Second == 0 {
					c.everySecond(s, network)
				}
				for range 4 {
					s.links.Step()
				}
				return s.links.Peers()[0].State == wire.PeerDown, slices.ContainsFunc(s.opts.Alarms.List(), func(a wire.Alarm) bool {
					return a.Code == string(alarm.LinkDown)
				})
			}
			for s.clock.elapsed < noticeWithin {
				if down, _ := look(); down {
					t.Fatalf("a peer that answers shows as down after %s", s.clock.elapsed)
				}
			}
			// The peer's own connection keeps the alarm about the other direction away.
			s.links.all()[0].state.watchers++
			if _, alarmed := look(); alarmed {
				t.Fatalf("a peer that answers has the alarms %+v", s.opts.Alarms.List())
			}
			network.muted = true
			var down, alarmed bool
			for range noticeWithin / lookEvery {
				down, alarmed = look()
			}
			if !down || !alarmed {
				t.Errorf("after %s of silence, down: %t, and an alarm: %t", noticeWithin, down, alarmed)
			}
		})
	}
}
