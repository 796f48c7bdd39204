package admission

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"replicator/internal/base/clock"
	"replicator/internal/base/member"
	"replicator/internal/config"
	"replicator/internal/datadir"
	"replicator/internal/links/linkpb"
	"replicator/internal/links/peernet"
	"replicator/internal/mesh/versions"
	"replicator/internal/storage/disk"
	"replicator/transport"
	"replicator/vclock"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fastClock is a clock that can leap, and on which no wait is long.
type fastClock struct {
	clock.Clock
	leapt atomic.Int64
}

func (c *fastClock) Elapsed() time.Duration { return c.Clock.Elapsed() + time.Duration(c.leapt.Load()) }

func (c *fastClock) After(d time.Duration) <-chan time.Time { return time.After(d / 100) }

type testDonor struct {
	*Donor
	address, dataDir string
	clock            *fastClock
}

// startDonor serves the snapshots of an empty region a, and admits anyone.
func startDonor(t *testing.T) testDonor {
	g, ids := testDonor{dataDir: t.TempDir(), clock: &fastClock{Clock: clock.System()}}, new(atomic.Uint64)
	random := func() uint64 { return ids.Add(1) }
	dir, err := datadir.Open(config.Region{Name: "a", DataDir: g.dataDir}, disk.OS{}, random, datadir.Tuning{})
	must(t, err)
	g.Donor = NewDonor(DonorOptions{
		Self: Self{Origin: dir.Self, Founders: dir.Founders}, Clock: g.clock, Random: random, InForce: versions.First,
		Standing: func(member.Member, bool) *linkpb.Standing { return &linkpb.Standing{} },
		Admit: func(_ context.Context, was member.Member, _ bool) (member.Member, string, error) {
			return member.Member{Region: was.Region, Epoch: 1}, "", nil
		},
		Awaits:   func(member.Member) bool { return true },
		Snapshot: func() (*datadir.Snapshot, error) { return dir.Snapshot(func() error { return nil }) },
	})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	g.address = listener.Addr().String()
	var running errgroup.Group
	running.Go(func() error { return g.Run(t.Context()) })
	running.Go(func() error { return new(peernet.GRPC).Serve(t.Context(), listener, standbyServer{}, g.Donor) })
	t.Cleanup(func() {
		must(t, errors.Join(running.Wait(), g.Close()))
		if left := g.snapshots(); len(left) > 0 {
			t.Errorf("a closed donor keeps %s", left)
		}
		must(t, dir.Close())
	})
	return g
}

func (g testDonor) snapshots() []string {
	found, _ := filepath.Glob(filepath.Join(g.dataDir, "snapshots", "*"))
	return found
}

// ask applies until the answer is no longer one of those that pass by themselves.
func (g testDonor) ask(t *testing.T, region string, passing ...string) *linkpb.Offer {
	t.Helper()
	caller := Self{Origin: vclock.Origin{Region: region}, Supports: versions.First()}.caller("a")
	for giveUp := time.Now().Add(time.Minute); ; {
		offer, err := g.Apply(t.Context(), &linkpb.Application{Caller: caller})
		must(t, err)
		passes := strings.Contains(offer.GetWaiting(), "taking a snapshot") || len(passing) > 0 && strings.Contains(offer.GetWaiting(), passing[0])
		if !passes || time.Now().After(giveUp) {
			return offer
		}
	}
}

func TestADonorKeepsFewSnapshotsAndDropsTheUnused(t *testing.T) {
	g := startDonor(t)
	first, second := g.ask(t, "d").GetSnapshot(), g.ask(t, "e").GetSnapshot()
	if again := g.ask(t, "d").GetSnapshot(); again != first || first == second {
		t.Fatalf("d got the snapshots %d and %d, and e got %d", first, again, second)
	}
	if waiting := g.ask(t, "f").GetWaiting(); !strings.Contains(waiting, "limit") || len(g.snapshots()) != maxOffers {
		t.Fatalf("a third is told %q, and the donor keeps %s", waiting, g.snapshots())
	}
	_, release := g.offers.borrow(first)
	defer release()
	g.clock.leapt.Store(int64(keepFor + time.Second))
	if offer := g.ask(t, "f", "limit"); offer.GetSnapshot() == 0 {
		t.Fatalf("after the expiry, a third is told %q", offer.GetWaiting())
	}
	if expired, _ := g.offers.borrow(second); expired != nil || g.ask(t, "d").GetSnapshot() != first {
		t.Fatal("the snapshot in use must stay, and the other go")
	}
}

// spoiler flips one bit in the first long read that it is given.
type spoiler struct {
	net.Conn
	spoiled *atomic.Bool
}

func (s spoiler) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	if at := bytes.Index(p[:n], make([]byte, 512)); at >= 0 && !s.spoiled.Swap(true) {
		p[at+256] ^= 1
	}
	return n, err
}

func TestAFileThatWasDamagedOnItsWayIsFetchedAgain(t *testing.T) {
	g, spoiled := startDonor(t), new(atomic.Bool)
	var log bytes.Buffer
	cfg := config.Region{Name: "d", DataDir: t.TempDir(), Join: true, Peers: map[string][]string{"a": {g.address}}}
	a, err := Open(Options{
		Config: cfg, Supports: versions.First(), FS: disk.OS{}, Clock: g.clock, Random: func() uint64 { return 7 },
		Log: slog.New(slog.NewTextHandler(&log, nil)), Limits: func() transport.Limits { return transport.Limits{} },
		Network: &peernet.GRPC{Dial: func(ctx context.Context, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
			return spoiler{conn, spoiled}, err
		}},
	})
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	must(t, errors.Join(a.Run(ctx), a.Close()))
	if !strings.Contains(log.String(), "was damaged on its way") {
		t.Errorf("the damage was not reported:\n%s", &log)
	}
	for _, name := range []string{"dedup.db", "state.db", "sagas.db"} {
		want, wantErr := os.ReadFile(filepath.Join(g.snapshots()[0], name))
		got, err := os.ReadFile(filepath.Join(a.staging.Path(), name))
		must(t, errors.Join(wantErr, err))
		if !bytes.Equal(got, want) {
			t.Errorf("%s differs from the donor's", name)
		}
	}
}

func TestAnIntentLastsUntilTheOriginHasChanged(t *testing.T) {
	dir, was := t.TempDir(), vclock.Origin{Region: "c", Incarnation: 1<<63 + 1}
	must(t, Intent{Was: was, Reason: "why"}.Note(disk.OS{}, dir))
	if i, err := Pending(disk.OS{}, dir, was); err != nil || i == nil || i.Reason != "why" {
		t.Fatalf("before the switch, got %+v and %v", i, err)
	}
	for _, self := range []vclock.Origin{{Region: "c", Incarnation: 2}, was} {
		if i, err := Pending(disk.OS{}, dir, self); err != nil || i != nil {
			t.Fatalf("after the switch, got %+v and %v", i, err)
		}
	}
}
