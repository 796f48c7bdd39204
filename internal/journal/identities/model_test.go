package identities

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/google/uuid"

	"replicator/dedup"
	"replicator/vclock"
)

var testOrigins = []vclock.Origin{{Region: "sao-paulo", Incarnation: 7}, {Region: "virginia", Incarnation: 1}, {Region: "virginia", Incarnation: 2}}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, path string, opts dedup.Options) *Index {
	t.Helper()
	opts.NoSync = true
	x, err := Open(path, opts)
	must(t, err)
	t.Cleanup(func() { x.Close() })
	return x
}

func drain(t testing.TB, x *Index) {
	t.Helper()
	for worked := true; worked; {
		var err error
		worked, err = x.Step()
		must(t, err)
	}
}

func idOf(n int) (id uuid.UUID) {
	le.PutUint64(id[:], uint64(n))
	return id
}

func idRange(from, n int) []uuid.UUID {
	ids := make([]uuid.UUID, n)
	for i := range ids {
		ids[i] = idOf(from + i)
	}
	return ids
}

func placeOf(origin, seq, stamp int) vclock.Place {
	return vclock.Place{Stamp: vclock.Stamp(stamp), Dot: vclock.Dot{Origin: testOrigins[origin], Seq: uint64(seq)}}
}

type batch struct {
	stream string
	ids    []uuid.UUID
	first  vclock.Place
	met    [][]vclock.Place // the unexpired copies of each id when it was first added
}

func (b batch) place(i int) vclock.Place {
	p := b.first
	p.Seq += uint64(i)
	return p
}

func (b batch) last() vclock.Dot { return b.place(len(b.ids) - 1).Dot }

// A model drives an index as a region would, and checks it against plain maps
// made from the journal.
type model struct {
	*testing.T
	rng       *rand.Rand
	path      string
	opts      dedup.Options
	x         *Index
	journal   []batch
	committed int
	held      vclock.Clock
	now       vclock.Stamp
	idsBefore vclock.Stamp
	twBefore  vclock.Stamp
}

const modelIDs = 700

func TestIndexAnswersAsAPlainMapWould(t *testing.T) {
	for seed := range uint64(24) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			m := &model{T: t, rng: rand.New(rand.NewPCG(seed, 0)), path: filepath.Join(t.TempDir(), "dedup.db")}
			m.opts = dedup.Options{SpillAt: []int{8, 60, 400}[seed%3], FilterCache: []int{0, 1, 0, 512}[seed%4]}
			m.x = open(t, m.path, m.opts)
			for range 500 {
				switch n := m.rng.IntN(100); {
				case n < 35:
					m.add()
				case n < 60:
					m.commit()
				case n < 92:
					for range m.rng.IntN(8) {
						_, err := m.x.Step()
						must(t, err)
					}
				case n < 95 && seed%2 == 1:
					m.idsBefore = max(m.idsBefore, m.now-vclock.Stamp(m.rng.Int64N(int64(m.now)+1)))
					m.twBefore = m.idsBefore / 2
					m.x.Expire(m.idsBefore, m.twBefore)
				case n == 96:
					m.restart()
				case n == 97:
					m.crash()
				case n == 98:
					m.check()
				}
			}
			m.check()
		})
	}
}

func (m *model) find(stream string, ids []uuid.UUID) [][]vclock.Place {
	got := make([][]vclock.Place, len(ids))
	must(m, m.x.Find(stream, ids, func(i int, at vclock.Place) { got[i] = append(got[i], at) }))
	return got
}

func (m *model) add() {
	origin := testOrigins[m.rng.IntN(len(testOrigins))]
	m.now += vclock.Stamp(1 + m.rng.Int64N(1<<m.rng.IntN(30)))
	b := batch{stream: []string{"a", "b"}[m.rng.IntN(2)]}
	b.first = vclock.Place{Stamp: m.now, Dot: vclock.Dot{Origin: origin, Seq: m.held.Get(origin) + 1 + m.rng.Uint64N(90)}}
	for _, n := range m.rng.Perm(modelIDs)[:1+m.rng.IntN(1<<m.rng.IntN(7))] {
		b.ids = append(b.ids, idOf(n))
	}
	b.met = m.find(b.stream, b.ids)
	add := m.x.Add
	if len(slices.Concat(b.met...)) == 0 {
		add = m.x.AddNew
	}
	must(m, add(b.stream, b.ids, b.first))
	for i := range b.met {
		b.met[i] = slices.DeleteFunc(b.met[i], func(p vclock.Place) bool { return p.Stamp < m.idsBefore })
	}
	m.journal, m.held = append(m.journal, b), m.held.With(b.last())
}

func (m *model) commit() {
	must(m, m.x.Commit(m.held))
	m.committed = len(m.journal)
}

func (m *model) restart() {
	must(m, m.x.Close())
	if n := m.reopen(); n != 0 {
		m.Fatalf("replayed %d committed batches after a clean Close", n)
	}
}

func (m *model) crash() {
	image, err := os.ReadFile(m.path)
	must(m, err)
	must(m, m.x.Close())
	must(m, os.WriteFile(m.path, image, 0o600))
	m.reopen()
}

// reopen loses any part of the uncommitted journal, replays the rest, and
// returns how many committed batches that took.
func (m *model) reopen() (replayed int) {
	m.journal = m.journal[:m.committed+m.rng.IntN(len(m.journal)-m.committed+1)]
	m.x, m.held = open(m.T, m.path, m.opts), nil
	for i, b := range m.journal {
		m.held = m.held.With(b.last())
		if !m.x.Position().Has(b.last()) {
			must(m, m.x.Add(b.stream, b.ids, b.first))
			must(m, m.x.Commit(m.held))
			if i < m.committed {
				replayed++
			}
		}
	}
	m.committed = len(m.journal)
	m.x.Expire(m.idsBefore, m.twBefore)
	m.check()
	return replayed
}

// between checks that got holds all of need, and otherwise only places of allow,
// each once. Without expiry, need and allow are the same.
func (m *model) between(what any, got, need, allow []vclock.Place) {
	ok := true
	for _, p := range need {
		ok = ok && slices.Contains(got, p)
	}
	for i, p := range got {
		ok = ok && slices.Contains(allow, p) && !slices.Contains(got[:i], p)
	}
	if !ok {
		m.Fatalf("%v: got %v, want all of %v and only %v", what, got, need, allow)
	}
}

func (m *model) check() {
	copies := map[string]map[uuid.UUID][]vclock.Place{"a": {}, "b": {}}
	met := map[vclock.Dot][]vclock.Place{}
	for _, b := range m.journal {
		for i, id := range b.ids {
			own := b.place(i)
			copies[b.stream][id] = append(copies[b.stream][id], own)
			for _, other := range b.met[i] {
				met[own.Dot], met[other.Dot] = append(met[own.Dot], other), append(met[other.Dot], own)
			}
		}
	}
	for stream, all := range copies {
		for n, got := range m.find(stream, idRange(0, modelIDs+50)) {
			live := slices.DeleteFunc(slices.Clone(all[idOf(n)]), func(p vclock.Place) bool { return p.Stamp < m.idsBefore })
			m.between(n, got, live, all[idOf(n)])
		}
	}
	byOrigin := map[vclock.Origin][]Twin{}
	for _, b := range m.journal {
		twins, err := m.x.Twins(b.first.Origin, b.first.Seq, b.last().Seq)
		must(m, err)
		byOrigin[b.first.Origin] = append(byOrigin[b.first.Origin], twins...)
		for i, id := range b.ids {
			own := b.place(i)
			var got, need, allow []vclock.Place
			if len(twins) > 0 && twins[0].Seq == own.Seq {
				got, twins = twins[0].Others, twins[1:]
			}
			if own.Stamp >= m.twBefore {
				need = met[own.Dot]
				allow = slices.DeleteFunc(slices.Clone(copies[b.stream][id]), func(p vclock.Place) bool { return p == own })
			}
			m.between(own, got, need, allow)
			if !slices.IsSortedFunc(got, vclock.Place.Compare) {
				m.Fatalf("twins of %v are out of order: %v", own, got)
			}
		}
		if len(twins) > 0 {
			m.Fatalf("twins out of order or range: %v", twins)
		}
	}
	for origin, want := range byOrigin {
		got, err := m.x.Twins(origin, 0, ^uint64(0))
		must(m, err)
		if !reflect.DeepEqual(got, want) {
			m.Fatalf("all twins of %v differ from those of its batches", origin)
		}
	}
}
