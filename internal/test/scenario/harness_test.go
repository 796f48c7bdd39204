package scenario

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/node"
	"replicator/internal/node/localmesh"
	"replicator/internal/node/localmesh/meshtest"
)

// A tune changes a node's options before each start.
type tune func(*node.Options)

func segmentSize(bytes int64) tune { return func(o *node.Options) { o.Seams.SegmentSize = bytes } }

// mesh is a mesh in this process, on a clock that the test can push forward.
type mesh struct {
	*localmesh.Mesh
	users
	clock *pushClock
}

// start makes the test parallel, and starts the space-separated regions.
func start(t *testing.T, regions string, tunes ...tune) *mesh {
	t.Helper()
	t.Parallel()
	m := &mesh{clock: newPushClock()}
	m.Mesh = meshtest.StartTuned(t, func(o *node.Options) {
		// A port that was given up may be another test's by the time of a restart.
		o.Config.Listen.HTTP = "127.0.0.1:0"
		o.Seams.Clock = m.clock.of(o.Config.Name)
		for _, tune := range tunes {
			tune(o)
		}
	}, strings.Fields(regions)...)
	m.users = newUsers(t, strings.Fields(regions), m.address)
	return m
}

// address is empty for a region that is not running.
func (m *mesh) address(region string) string {
	select {
	case <-m.Node(region).Done():
		return ""
	default:
		address, _, _ := m.Node(region).Addresses()
		return address
	}
}

// retain sets the retention, and with it the dedup window, in every region.
func (m *mesh) retain(d time.Duration) {
	m.t.Helper()
	for _, region := range m.regions {
		m.eventually(func() error {
			change, err := m.clients[region].ApplyRules(m.t.Context(), []byte("retention: "+d.String()), client.ApplyOptions{})
			return errors.Join(err, unless(change.State != "pending" && change.Version == 1, "the rules are not in force"))
		})
	}
}

// hurry is eventually, with the regions' time passing many times faster.
func (m *mesh) hurry(check func() error) {
	m.t.Helper()
	m.eventually(func() error {
		m.clock.push(200 * time.Millisecond)
		return check()
	})
}

// pass lets d go by in the regions, in steps that their links survive.
func (m *mesh) pass(d time.Duration) {
	m.t.Helper()
	end := m.clock.Elapsed() + d
	m.hurry(func() error { return unless(m.clock.Elapsed() >= end, "time has not passed") })
}

// users calls the regions of a mesh by name, and never retries.
type users struct {
	t       *testing.T
	regions []string
	clients map[string]*client.Client
}

func newUsers(t *testing.T, regions []string, address func(region string) string) users {
	return newUsersWithToken(t, regions, address, "")
}

func newUsersWithToken(t *testing.T, regions []string, address func(region string) string, token string) users {
	u := users{t, regions, map[string]*client.Client{}}
	for _, region := range regions {
		dial := func(ctx context.Context, network, _ string) (net.Conn, error) {
			if at := address(region); at != "" {
				return new(net.Dialer).DialContext(ctx, network, at)
			}
			return nil, errors.New("the region is not running")
		}
		c, err := client.New([]string{region + ".localhost"}, client.WithRetryFor(0), client.WithSilenceLimit(meshtest.Patience), client.WithToken(token),
			client.WithTransport(&http.Transport{DialContext: dial, DisableKeepAlives: true}))
		must(t, err)
		u.clients[region] = c
	}
	return u
}

func (u users) eventually(check func() error) {
	u.t.Helper()
	meshtest.Eventually(u.t, check)
}

func (u users) publish(region, stream string, events []json.RawMessage, opts ...client.PublishOption) client.Receipt {
	u.t.Helper()
	receipt, err := u.clients[region].Publish(u.t.Context(), stream, events, opts...)
	must(u.t, err)
	return receipt
}

func (u users) page(region, stream string, q client.Query) ([]delivered, string) {
	u.t.Helper()
	page, err := u.clients[region].Read(u.t.Context(), stream, q)
	must(u.t, err)
	events := make([]delivered, len(page.Events))
	for i, raw := range page.Events {
		must(u.t, json.Unmarshal(raw, &events[i]))
	}
	return events, page.Cursor
}

// read goes on to the end of a stream, and returns the cursor there.
func (u users) read(region, stream string, q client.Query) (all []delivered, cursor string) {
	u.t.Helper()
	for {
		var events []delivered
		events, q.Cursor = u.page(region, stream, q)
		if len(events) == 0 {
			return all, q.Cursor
		}
		all = append(all, events...)
	}
}

func (u users) ids(region, stream string, q client.Query) []string {
	u.t.Helper()
	events, _ := u.read(region, stream, q)
	return idsOf(events)
}

func (u users) status(region string) client.Status {
	u.t.Helper()
	status, err := u.clients[region].Status(u.t.Context())
	must(u.t, err)
	return status
}

func (u users) peer(region, peer string) client.Peer {
	u.t.Helper()
	peers := u.status(region).Peers
	return peers[slices.IndexFunc(peers, func(p client.Peer) bool { return p.Region == peer })]
}

// alarmed checks that a region has an alarm whose detail holds all the given words.
func (u users) alarmed(region, code string, words ...string) func() error {
	return func() error {
		alarms := u.status(region).Alarms
		found := slices.ContainsFunc(alarms, func(a client.Alarm) bool { return a.Code == code && containsAll(a.Detail, words) })
		return unless(found, "%s has no %s alarm with %q, only %v", region, code, words, alarms)
	}
}

// healthy checks that every link is up with no lag, and that there is no alarm.
func (u users) healthy() error {
	for _, region := range u.regions {
		s := u.status(region)
		behind := slices.ContainsFunc(s.Peers, func(p client.Peer) bool { return p.State != "up" || p.LagEvents > 0 || p.LagSeconds > 0 })
		if behind || len(s.Alarms)+len(s.WaitingFor) > 0 {
			return fmt.Errorf("not healthy: %+v", s)
		}
	}
	return nil
}

// converge waits until every region has settled all it holds, which must be the
// given number of events, under one digest.
func (u users) converge(events int) {
	u.t.Helper()
	u.eventually(func() error {
		var first client.Digest
		for i, region := range u.regions {
			status := u.status(region)
			digest, err := u.clients[region].Digest(u.t.Context())
			must(u.t, err)
			if i == 0 {
				first = digest
			}
			if digest != first || digest.Events != uint64(events) || status.UnsettledEvents > 0 {
				return fmt.Errorf("want %d events under one digest; %s has %v, and %s has %v with status %+v", events, u.regions[0], first, region, digest, status)
			}
		}
		return nil
	})
}
