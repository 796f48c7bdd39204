package scenario

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/mesh/views"
)

// votes counts the records about views in a region's journal, which no API shows.
func (f *fleet) votes(region string) (count int) {
	for _, path := range segments(f.t, filepath.Join(f.dir, region)) {
		data, err := os.ReadFile(path)
		must(f.t, err)
		count += bytes.Count(data, []byte(views.Topic))
	}
	return count
}

// publishThrough outlasts a restart or an election.
func (u users) publishThrough(region string, ids ...string) {
	u.t.Helper()
	u.eventually(func() error {
		_, err := u.clients[region].Publish(u.t.Context(), "s", events(ids...))
		return err
	})
}

// settledOrders remembers all that regions have ever shown of the settled order of the stream s.
type settledOrders struct {
	users
	// wholes has each reading from the start, and followed what one cursor for each region has read.
	wholes   [][]string
	followed map[string][]string
	cursors  map[string]string
}

func newSettledOrders(u users) *settledOrders {
	return &settledOrders{users: u, followed: map[string][]string{}, cursors: map[string]string{}}
}

func (s *settledOrders) look(regions ...string) {
	s.t.Helper()
	for _, region := range regions {
		s.wholes = append(s.wholes, s.ids(region, "s", client.Query{Settled: true}))
		more, cursor := s.read(region, "s", client.Query{Settled: true, Cursor: s.cursors[region]})
		s.followed[region], s.cursors[region] = append(s.followed[region], idsOf(more)...), cursor
	}
}

// wantOneOrder requires that each of the events has settled once, and that all that was seen begins the final order.
func (s *settledOrders) wantOneOrder(ids []string) {
	s.t.Helper()
	s.converge(len(ids))
	s.look(s.regions...)
	final := s.wholes[len(s.wholes)-1]
	wantIDs(s.t, "the settled events", sorted(final), sorted(ids)...)
	for i, whole := range s.wholes {
		wantIDs(s.t, fmt.Sprint("reading ", i), whole, final[:min(len(whole), len(final))]...)
	}
	for region, followed := range s.followed {
		wantIDs(s.t, "followed in "+region, followed, final...)
	}
}

// A change of view writes promises, a proposal and accepts. Each round kills at a later one of these.
func TestSettledOrderOnlyGrowsThroughKillsInChangesOfView(t *testing.T) {
	f := startFleet(t, "a b c")
	f.apply("suspend_after: 1s")
	f.delay.Store(int64(15 * time.Millisecond)) // so that a change is still under way when a kill arrives
	orders := newSettledOrders(f.users)
	var sent []string
	publish := func() {
		for _, region := range f.regions {
			id := fmt.Sprint(region, len(sent))
			f.publishThrough(region, id)
			sent = append(sent, id)
		}
		orders.look(f.regions...)
	}
	killDuring := func(change func(), votes int, over func() error, victims ...string) {
		before := f.votes(victims[0])
		change()
		publish()
		f.eventually(func() error {
			if f.votes(victims[0]) >= before+votes {
				return nil
			}
			return over()
		})
		for _, victim := range victims {
			f.signal(victim, syscall.SIGKILL)
		}
		for _, victim := range victims {
			f.serve(victim)
		}
		f.eventually(func() error {
			publish()
			return over()
		})
	}
	for round, away := range f.regions {
		others := f.without(away)
		killDuring(func() { f.isolate(away) }, 1+round, f.awayIs(others, away), others[:1+round%2]...)
		publish()
		newest := sent[len(sent)-len(f.regions)+slices.Index(f.regions, others[0])]
		f.eventually(func() error {
			return unless(slices.Contains(f.ids(others[1], "s", client.Query{Settled: true}), newest), "the majority has not settled %s", newest)
		})
		killDuring(func() { f.isolate("") }, 1+2*round, f.awayIs(f.regions), []string{others[1], away}[:2-round%2]...)
	}
	if f.votes("a") == 0 {
		t.Error("the journal shows no votes, so no kill was aimed at one")
	}
	orders.wantOneOrder(sent)
}

// leader returns the node that leads a region, once that node knows it.
func (f *fleet) leader(region string) (name string) {
	f.t.Helper()
	f.eventually(func() error {
		for _, name = range f.regions {
			status, err := f.clients[name].Status(f.t.Context())
			if err == nil && name == region+"."+status.Leader {
				return nil
			}
		}
		return errors.New(region + " has no leader")
	})
	return name
}

// killLeader starts the node again once another leads.
func (f *fleet) killLeader(region string) {
	f.t.Helper()
	dead := f.leader(region)
	f.signal(dead, syscall.SIGKILL)
	f.leader(region)
	f.serve(dead)
}

func TestLeadersDieWhileAMemberIsAwayAndWhileItReturns(t *testing.T) {
	const batches, size = 30, 50
	f := newFleet(t, "a.x a.y a.z b c.x c.y c.z", nil)
	for _, name := range f.regions {
		f.addToFile(name, "links: {max_events_per_second: 500}") // so that the return takes a while
		f.serve(name)
	}
	f.eventually(func() error {
		for _, name := range f.regions {
			status, err := f.clients[name].Status(t.Context())
			if err != nil || len(status.Alarms) > 0 || name != "b" && status.Leader == "" {
				return fmt.Errorf("%s is not ready: %w", name, cmp.Or(err, fmt.Errorf("its status is %+v", status)))
			}
		}
		return nil
	})
	f.only("b").apply("suspend_after: 2s")
	orders := newSettledOrders(f.users)
	var sent []string
	publish := func(name string, ids ...string) {
		f.publishThrough(name, ids...)
		sent = append(sent, ids...)
	}
	settles := func(id string) {
		publish("a.x", id)
		f.eventually(func() error {
			return unless(slices.Contains(f.ids("b", "s", client.Query{Settled: true}), id), "%s has not settled", id)
		})
		orders.look("b")
	}

	f.isolate("c")
	for i := range batches {
		publish("c.y", numbered(fmt.Sprint("late", i), size)...)
	}
	settles("without c")
	f.killLeader("a")
	f.killLeader("c")
	publish("c.z", "under c's new leader")
	settles("under a's new leader")
	f.eventually(f.awayIs(f.without("c"), "c"))

	f.isolate("")
	f.eventually(func() error {
		return unless(slices.Contains(f.ids("b", "s", client.Query{Settled: true}), "late0-0"), "nothing of c has settled")
	})
	f.killLeader("a")
	settles("during the return")
	f.killLeader("c")
	f.eventually(f.awayIs(f.regions))
	publish("c.x", "back")
	orders.wantOneOrder(sent)
}
