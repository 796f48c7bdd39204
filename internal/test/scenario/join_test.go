package scenario

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"replicator/client"
	"replicator/internal/config"
	"replicator/internal/links/linkpb"
	"replicator/internal/links/peernet"
	"replicator/internal/node"
	"replicator/internal/node/localmesh/meshtest"
	"replicator/transport"
)

func TestARegionJoinsAMeshWithHistoryUnderLoad(t *testing.T) {
	m := start(t, "a b c", segmentSize(64<<10))
	m.apply(cancelWins + usageRule("tumbling: 1s, out_of_order: 1s, idle_after: 1s"))
	m.clash("a", "b", "o1", "o2")
	for i := range 4 {
		m.publish("c", "s", bulky(1<<10, numbered(fmt.Sprint("old", i), 50)...))
	}
	var load errgroup.Group
	var sent []usage
	loading, stop := context.WithCancel(t.Context())
	publisher := m.clients["b"]
	load.Go(func() error {
		for loading.Err() == nil {
			u := usage{fmt.Sprint("u", len(sent)), "used", "acme", m.clock.Wall(), "3"}
			if _, err := publisher.Publish(t.Context(), "usage", encode(u), client.WithAck(client.AckRemote)); err != nil {
				return err
			}
			sent = append(sent, u)
		}
		return nil
	})

	must(t, m.Admit("d"))
	m.among("a b c d")
	m.eventually(m.inStandby("d", "waiting", "region add d"))
	m.operate("d", "status", 0, "In standby:", "region add d")
	for path, want := range map[string]int{"/healthz": 200, "/readyz": 503, "/v1/digest": 503, "/v1/streams/s/events": 503} {
		if got := m.httpStatus("d", path); got != want {
			t.Errorf("in standby, %s gives %d, want %d", path, got, want)
		}
	}
	m.operate("a", "region add d "+m.Address("d"), 0, "Added d", "epoch 1 are a, b, c, d")
	m.eventually(func() error { return unless(m.httpStatus("d", "/readyz") == http.StatusOK, "d is not ready") })
	wantReceipt(t, m.publish("d", "s", append(bulky(1<<10, "old0-0"), events("new")...)), 1, 1)
	stop()
	must(t, load.Wait())

	m.converge(4 + 200 + 1 + len(sent))
	m.hurry(m.closed("usage"))
	m.wantResults("usage", batchResults(time.Second, sent)...)
	wantIDs(t, "keys", m.keys("d", client.KeysQuery{}), "o1 cancel-o1 true", "o2 cancel-o2 true")
	wantIDs(t, "events", m.ids("d", "s", client.Query{Settled: true}), m.ids("a", "s", client.Query{Settled: true})...)
	m.hurry(m.healthy)
	m.hurry(func() error {
		left, err := filepath.Glob(filepath.Join(m.DataDir("?"), "snapshots", "*"))
		return unless(err == nil && len(left) == 0, "the donor still keeps %s", left)
	})
	must(t, m.Restart("d"))
	m.converge(4 + 200 + 1 + len(sent))
}

type countedConn struct {
	net.Conn
	read *atomic.Int64
}

func (c countedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.read.Add(int64(n))
	return n, err
}

func TestASnapshotKeepsToItsLimitAndResumes(t *testing.T) {
	const limit = 128 << 10
	var read atomic.Int64
	m := start(t, "a", func(o *node.Options) {
		dial := o.Seams.Dial
		if o.Config.Name == "d" {
			o.Config.Links.MaxBytesPerSecond = limit
			o.Seams.Dial = func(ctx context.Context, address string) (net.Conn, error) {
				conn, err := dial(ctx, address)
				if err != nil {
					return nil, err
				}
				return countedConn{conn, &read}, nil
			}
		}
	})
	ids := numbered("e", 400)
	m.publish("a", "s", bulky(10<<10, ids...))
	m.operate("a", "region add d "+m.Address("d"), 0)
	began := m.clock.Elapsed()
	must(t, m.Admit("d"))
	m.among("a d")
	var total int64
	fetch := func(percent int64) {
		m.hurry(func() error {
			s := m.status("d").Standby
			if s == nil {
				t.Fatalf("the snapshot was whole before it reached %d%%", percent)
			}
			total = max(total, s.TotalBytes)
			return unless(total > 0 && s.ReceivedBytes*100 >= total*percent, "d has %+v", s)
		})
	}
	fetch(35)
	if got, most := m.status("d").Standby.ReceivedBytes, limit*(1+(m.clock.Elapsed()-began).Seconds()); float64(got) > most {
		t.Fatalf("d took %d bytes, and its limit allows %.0f", got, most)
	}
	m.Partition("a", "d")
	m.hurry(m.inStandby("d", "waiting", "cable is cut"))
	m.Heal()
	fetch(50)
	must(t, m.Restart("d"))
	fetch(65)
	must(t, m.Restart("a"))
	fetch(80)
	m.Node("d").SetLimits(config.Links{MaxBytesPerSecond: 1 << 10})
	before := m.status("d").Standby.ReceivedBytes
	m.pass(5 * time.Second)
	if took := m.status("d").Standby.ReceivedBytes - before; took > limit/2 {
		t.Fatalf("d took %d bytes in 5 s after its limit was lowered", took)
	}
	m.Node("d").SetLimits(config.Links{})
	m.eventually(func() error { return unless(m.status("d").Standby == nil, "d is in standby") })
	if got := read.Load(); got < total || got > total+total/3 {
		t.Errorf("%d bytes crossed the wire for a snapshot of %d", got, total)
	}
	m.everywhere(ids...)
}

func TestANodeWithStrangePeersIsRefused(t *testing.T) {
	var foreign atomic.Pointer[string]
	m := start(t, "a b", func(o *node.Options) {
		dial := o.Seams.Dial
		switch o.Config.Name {
		case "astray":
			o.Config.Peers["a"] = []string{"b"}
		case "torn":
			o.Seams.Dial = func(ctx context.Context, address string) (net.Conn, error) {
				if address == "b" {
					return new(net.Dialer).DialContext(ctx, "tcp", *foreign.Load())
				}
				return dial(ctx, address)
			}
		}
	})
	_, _, link := meshtest.Start(t, "b", "z").Node("b").Addresses()
	foreign.Store(&link)
	m.operate("a", "region add torn "+m.Address("torn"), 0)
	must(t, m.Admit("torn"))
	must(t, m.Admit("astray"))
	m.among("torn astray")
	m.eventually(m.inStandby("torn", "refused", "[a, b]", "[b, z]"))
	m.eventually(m.inStandby("astray", "refused", "for a leads to b"))
	m.operate("astray", "region rejoin", 1, "for a leads to b")

	for words, caller := range map[string]*linkpb.Caller{
		"join protocol 99": {Protocol: 99, Format: 99, Region: "d", To: "b"},
		"up to format 0":   {Protocol: 1, Semantics: 1, Region: "d", To: "b"},
		"[a, d]":           {Protocol: 1, Format: 99, Region: "d", To: "b", Founders: []string{"a", "d"}},
	} {
		err := new(peernet.GRPC).Call(t.Context(), "b", link, 1<<16, func(c linkpb.JoinClient) error {
			_, err := c.Apply(t.Context(), &linkpb.Application{Caller: caller, Rejoins: true})
			return err
		})
		if !transport.Refused(err) || !containsAll(err.Error(), []string{words}) {
			t.Errorf("got %v, want a refusal with %q", err, words)
		}
	}
}

func TestBadChangesOfMembersChangeNothing(t *testing.T) {
	m := start(t, "a b")
	m.eventually(m.healthy)
	for line, want := range map[string]string{
		"region add b b:1":                 "member already",
		"region add Tokyo t:1":             "Tokyo",
		"region add d http://d:1":          "HOST:PORT",
		"region remove z":                  `"z" is not a member; the members are a, b`,
		"region remove b z --force":        `"z" is not a member`,
		"region remove a":                  "cannot remove itself",
		"region remove a b --force":        "cannot remove itself",
		"region remove b":                  "no majority",
		"region remove b --force --heir b": "not among the survivors",
		"tail s --scope home --home b":     "has not been removed",
	} {
		m.operate("a", line, 1, want)
	}
	for _, line := range []string{"region", "region add d", "region remove", "region rejoin --server " + m.URL("b"), "tail s --home b"} {
		m.operate("a", line, 2)
	}
	m.operate("a", "region remove b --force --dry-run", 0, "would remove b, and leave a", "no majority", "Nothing has been changed")
	m.operate("a", "region rejoin", 0, "a need not rejoin, and nothing was changed")
	m.Partition("a", "b")
	m.operate("a", "region rejoin", 1, "cannot tell", "cable is cut")
	m.Heal()
	m.publish("a", "s", events("x"))
	m.everywhere("x")
	if s := m.status("a"); s.Epoch != 0 {
		t.Fatalf("the epoch is %d", s.Epoch)
	}

	m.operate("a", "region add d "+m.Address("d"), 0)
	m.operate("a", "region add d "+m.Address("d"), 1, "member already")
	m.operate("a", "region remove d", 0, "holds nothing of d")
	m.operate("a", "region remove b --force", 0)
	m.operate("a", "region remove a --force", 1, "the last region")
	if s := m.status("a"); s.Epoch != 3 || !slices.Equal(s.Members, []string{"a"}) {
		t.Fatalf("got %+v", s)
	}
}
