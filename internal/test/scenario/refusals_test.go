package scenario

import (
	"bytes"
	"context"
	"encoding/hex"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"replicator/client"
	"replicator/internal/links/linkpb"
	"replicator/internal/node"
	"replicator/internal/node/localmesh/meshtest"
	"replicator/internal/storage/keyspace"
	"replicator/internal/storage/store"
)

func TestAPeerAddressThatLeadsElsewhereIsRefused(t *testing.T) {
	t.Parallel()
	t.Run("to itself", func(t *testing.T) {
		m := start(t, "a b", func(o *node.Options) {
			if o.Config.Name == "a" {
				o.Config.Peers["b"] = []string{"a"}
			}
		})
		m.publish("b", "s", events("x"))
		m.eventually(m.alarmed("a", "link-refused", "from a to b", "a itself"))
		wantIDs(t, "in a", m.ids("a", "s", client.Query{}))
	})
	t.Run("to another mesh", func(t *testing.T) {
		var foreign atomic.Pointer[string]
		m := start(t, "a b", func(o *node.Options) {
			if address := foreign.Load(); address != nil {
				o.Seams.Dial = func(ctx context.Context, _ string) (net.Conn, error) {
					return new(net.Dialer).DialContext(ctx, "tcp", *address)
				}
			}
		})
		other := meshtest.Start(t, "b", "z")
		http, _, link := other.Node("b").Addresses()
		strangers := newUsers(t, []string{"b"}, func(string) string { return http })
		strangers.publish("b", "s", events("foreign"))
		foreign.Store(&link)
		must(t, m.Restart("a"))
		m.publish("a", "s", events("own"))
		m.eventually(m.alarmed("a", "link-refused", "[a, b]", "[b, z]"))
		m.eventually(strangers.alarmed("b", "link-refused", "from a", "[a, b]", "[b, z]"))
		wantIDs(t, "in a", m.ids("a", "s", client.Query{}), "own")
		wantIDs(t, "in the other mesh", strangers.ids("b", "s", client.Query{}), "foreign")
		must(t, m.Stop("a"))
	})
}

func TestAnUnknownProtocolIsRefused(t *testing.T) {
	m := start(t, "a b")
	_, _, link := m.Node("a").Addresses()
	conn, err := grpc.NewClient(link, grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(t, err)
	defer conn.Close()
	hello := &linkpb.Hello{OldestProtocol: 98, NewestProtocol: 99, Region: "b", To: "a", Founders: m.regions}
	beats, err := linkpb.NewLinkClient(conn).Watch(t.Context(), hello)
	must(t, err)
	if _, err := beats.Recv(); err == nil || !containsAll(err.Error(), []string{"98 to 99", "upgrade"}) {
		t.Fatalf("got %v, want a refusal that names the protocols", err)
	}
	must(t, m.alarmed("a", "link-refused", "from b", "98 to 99")())
}

func TestASecondIncarnationIsRefused(t *testing.T) {
	m := start(t, "a b")
	m.publish("b", "s", events("old"))
	m.converge(1)
	must(t, m.Stop("b"))
	must(t, os.RemoveAll(m.DataDir("b")))
	must(t, m.Restart("b"))
	m.publish("b", "s", events("new"))
	for _, region := range m.regions {
		m.eventually(m.alarmed(region, "link-refused", "incarnation", "empty data directory"))
	}
	wantIDs(t, "in a", m.ids("a", "s", client.Query{}), "old")
	wantIDs(t, "in b", m.ids("b", "s", client.Query{}), "new")
}

// rollBack has b publish "lost", and then puts it back to before that, cut off.
func rollBack(m *mesh) {
	t, backup := m.t, filepath.Join(m.t.TempDir(), "backup")
	m.publish("b", "s", events("common"))
	m.converge(1)
	must(t, m.Stop("b"))
	must(t, os.CopyFS(backup, os.DirFS(m.DataDir("b"))))
	must(t, m.Restart("b"))
	m.publish("b", "s", events("lost"))
	m.converge(2)
	must(t, m.Stop("b"))
	must(t, os.RemoveAll(m.DataDir("b")))
	must(t, os.Rename(backup, m.DataDir("b")))
	m.Isolate("b")
	must(t, m.Restart("b"))
}

func TestARolledBackRegionIsRefused(t *testing.T) {
	m := start(t, "a b")
	rollBack(m)
	m.Heal()
	for _, region := range m.regions {
		m.eventually(m.alarmed(region, "link-refused", "b itself only up to", "older copy"))
	}
}

func TestAForkedHistoryIsRefused(t *testing.T) {
	m := start(t, "a b")
	rollBack(m)
	m.publish("b", "s", events(numbered("fork", 500)...))
	m.Heal()
	for _, region := range m.regions {
		m.eventually(m.alarmed(region, "link-refused", "different histories of b"))
	}
	wantIDs(t, "in a", m.ids("a", "s", client.Query{}), "common", "lost")
	wantIDs(t, "settled in b", m.ids("b", "s", client.Query{Settled: true}), "common")
}

func TestADigestMismatchRaisesAnAlarm(t *testing.T) {
	m := start(t, "a b")
	m.publish("a", "s", events("x"))
	m.converge(1)
	digest, err := m.clients["b"].Digest(t.Context())
	must(t, err)
	sum, err := hex.DecodeString(digest.Digest)
	must(t, err)
	must(t, m.Stop("b"))

	state, err := store.Open(filepath.Join(m.DataDir("b"), "state.db"), store.Options{})
	must(t, err)
	progress, _ := state.Get(keyspace.Progress.Key())
	state.Put(keyspace.Progress.Key(), bytes.Replace(progress, sum, make([]byte, len(sum)), 1))
	state.Checkpoint()
	must(t, state.Sync())
	must(t, state.Close())

	must(t, m.Restart("b"))
	for _, region := range m.regions {
		m.eventually(m.alarmed(region, "digest-mismatch", "by event 1"))
		status, err := m.clients[region].Status(t.Context())
		must(t, err)
		if got := status.Peers[0].Digest; got != "differs" {
			t.Errorf("%s says of its peer's digest: %s", region, got)
		}
	}
}
