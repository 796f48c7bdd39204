package workflow

import (
	"bytes"
	"cmp"
	"context"
	"log/slog"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/base/member"
	"replicator/internal/base/wire"
	"replicator/internal/event"
	"replicator/internal/fold"
	"replicator/internal/journal/batch"
	"replicator/internal/mesh/membership"
	"replicator/internal/storage/store"
	"replicator/internal/test/foldtest"
	"replicator/internal/workflow/sagaevent"
	"replicator/vclock"
)

// mesh is three regions, each with a real journal, fold and driver, on one simulated clock.
type mesh struct {
	*foldtest.History
	t     *testing.T
	rng   *rand.Rand
	sites []*site
	// arrived is called for each event that a region stores.
	arrived func(s *site, b *batch.Batch, e event.Event)
}

func (m *mesh) Wall() time.Time                    { return m.Now }
func (m *mesh) Elapsed() time.Duration             { return time.Duration(m.Now.UnixNano()) }
func (*mesh) After(time.Duration) <-chan time.Time { return nil }

type site struct {
	*mesh
	*foldtest.Replica
	n      int
	path   string
	state  *store.Store
	driver *Driver
	alarms *alarm.Board
	// heir is set once the region is lost. Its journal goes on, but not its driver.
	heir *site
	// roster, if set, stands in for the fold's.
	roster   *membership.Roster
	follower bool
	// lacks is the index of the first batch that the journal may not hold.
	lacks int
	// seen stands in for the writer's dedup: when each id was stored, by stream.
	seen map[[2]string]vclock.Stamp

	mu sync.Mutex
	// parcels are stored after the step, in an order that the seed decides and the scheduler does not.
	parcels map[string][]string
	// whileSending is called in the midst of a step.
	whileSending func()
}

func newMesh(t *testing.T, seed uint64) *mesh {
	m := &mesh{History: foldtest.NewHistory(t, 3), t: t, rng: rand.New(rand.NewPCG(seed, 0))}
	for n := range m.Members {
		s := &site{mesh: m, Replica: foldtest.NewReplica(t, m.Members), n: n, path: filepath.Join(t.TempDir(), "sagas"), seen: map[[2]string]vclock.Stamp{}}
		s.open()
		t.Cleanup(func() { m.must(s.state.Close()) })
		m.sites = append(m.sites, s)
	}
	return m
}

func (m *mesh) must(err error) {
	if err != nil {
		m.t.Helper()
		m.t.Fatal(err)
	}
}

func (s *site) open() {
	var err error
	s.state, err = store.Open(s.path, store.Options{NoSync: true, MapSize: 64 << 20})
	s.must(err)
	s.alarms = alarm.NewBoard(s.mesh, slog.New(slog.DiscardHandler))
	s.driver, err = Open(Options{
		Self: vclock.Origin{Region: s.Members[s.n], Incarnation: 1}, Journal: s.Journal, Store: s.state,
		Progress: s.progress, Publish: s.accept, Now: s.Wall, Clock: s.mesh, Alarms: s.alarms, Follower: s.follower,
	})
	s.must(err)
}

func (s *site) progress() fold.Progress {
	p := s.Fold.Progress()
	p.Roster = cmp.Or(s.roster, p.Roster)
	return p
}

// owner returns the region that answers for s.
func (s *site) owner() *site {
	if s.heir != nil {
		return s.heir.owner()
	}
	return s
}

func (m *mesh) survivors() []*site {
	return slices.DeleteFunc(slices.Clone(m.sites), func(s *site) bool { return s.heir != nil })
}

// remove stops a region's driver, and has the others fence it. They fold that later.
func (m *mesh) remove(lost, heir *site) {
	lost.heir = heir
	fence := membership.Fence{Lost: member.Set{{Region: m.Members[lost.n]}}, Heir: m.Members[heir.n]}
	m.Settle()
	for _, s := range m.survivors() {
		m.Control(s.n, membership.Topic, membership.Record{Fence: &fence}.Encode())
	}
	m.Settle()
}

// kill takes the fold and the driver back to their own last checkpoints.
func (s *site) kill() {
	s.must(s.state.Close())
	s.Crash(s.rng)
	s.open()
}

func (s *site) isNew(stream string, e event.Event) bool {
	at, seen := s.seen[[2]string{stream, string(e.ID())}]
	return !seen || at.Add(s.Fold.Progress().Rules.DedupWindow) < vclock.StampOf(s.Now)
}

func (s *site) accept(stream string, events []event.Event) Pending {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.whileSending != nil {
		s.whileSending()
	}
	slices.SortFunc(events, func(a, b event.Event) int { return bytes.Compare(a.Raw, b.Raw) })
	for _, e := range events {
		if s.isNew(stream, e) {
			s.parcels[stream] = append(s.parcels[stream], string(e.Raw))
		}
	}
	accepted := len(s.parcels[stream])
	return func(context.Context) (int, error) { return accepted, nil }
}

// step steps the driver, and stores each parcel with the given chance in 100.
func (s *site) step(chance int) bool {
	if s.heir != nil {
		return false
	}
	s.parcels = map[string][]string{}
	worked, err := s.driver.Step(context.Background())
	s.must(err)
	for _, stream := range slices.Sorted(maps.Keys(s.parcels)) {
		if s.rng.IntN(100) < chance {
			s.publish(stream, s.parcels[stream]...)
		}
	}
	return worked
}

func (s *site) publish(stream string, events ...string) {
	s = s.owner()
	s.Publish(s.n, stream, events...)
	s.receive()
}

// receive brings the journal up to what the history says that the region holds.
func (s *site) receive() {
	var unpacker batch.Unpacker
	for i, held := s.lacks, s.Held(s.n); i < len(s.Batches); i++ {
		b := s.Batches[i]
		if !held.Has(b.Last()) {
			continue
		}
		if i == s.lacks {
			s.lacks++
		}
		if s.Journal.Heads().Has(b.Last()) || s.Journal.Cuts().Void(b.Last()) {
			continue
		}
		s.Take(b)
		if b.Kind != batch.Events {
			continue
		}
		events, err := unpacker.Unpack(b)
		s.must(err)
		for _, raw := range events {
			e := event.View(bytes.Clone(raw))
			if s.arrived != nil {
				s.arrived(s, b, e)
			}
			s.seen[[2]string{b.Stream, string(e.ID())}] = b.Stamp
		}
	}
}

// settle heals the network, and lets every region fold all that was written.
func (m *mesh) settle() {
	m.Settle()
	m.Settle()
	for _, s := range m.sites {
		s.receive()
		s.Drain()
	}
}

// rest settles and drives until no driver has anything to do.
func (m *mesh) rest() {
	for worked := true; worked; {
		m.settle()
		worked = false
		for _, s := range m.sites {
			for s.step(100) {
				worked = true
			}
		}
	}
}

func checkout(id string) sagaevent.Ref { return sagaevent.Ref{Saga: "checkout", ID: id} }

func (s *site) show(id string) (*wire.Saga, int) {
	shown, episode, err := s.driver.Show(checkout(id))
	s.must(err)
	return shown, episode
}
