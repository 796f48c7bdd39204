package fold_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"replicator/conflict"
	"replicator/internal/event"
	"replicator/internal/fold"
	"replicator/internal/fold/derived"
	"replicator/internal/fold/keyed"
	"replicator/internal/fold/provisional/keyview"
	"replicator/internal/journal/batch/batchtest"
	"replicator/internal/test/foldtest"
	"replicator/vclock"
)

const (
	meshes = 40
	// streamsPerMesh histories share each mesh. The first of them is hot.
	streamsPerMesh = 50
)

var (
	policies = []string{"last-writer-wins", "type-priority", "region-priority", "fields", "manual"}
	keyNames = []string{"k", "k2"}
)

type stream struct {
	name, policy string
	writes       []write
}

type mesh struct {
	*foldtest.History
	rng       *rand.Rand
	retention time.Duration
	streams   []*stream
}

func newMesh(t *testing.T, seed int) *mesh {
	m := &mesh{History: foldtest.NewHistory(t, 3+seed%3), rng: batchtest.Rand(uint64(seed)), retention: []time.Duration{time.Hour, 10 * time.Second}[seed%2]}
	document := fmt.Sprintf("retention: %ds\ndedup_window: 1h\nstreams:\n", m.retention/time.Second)
	for i := range streamsPerMesh {
		s := &stream{name: fmt.Sprint("s", i), policy: policies[(seed+i)%len(policies)]}
		order := map[string]string{"type-priority": "order: [strong, delete], ", "region-priority": "order: [r1, r0], "}[s.policy]
		document += fmt.Sprintf("  %s: {delete_on: [delete, purge], conflicts: {policy: %s, %sterminal: [end, purge], compensate: {set: undo}}}\n", s.name, s.policy, order)
		m.streams = append(m.streams, s)
	}
	m.Rules(0, document)
	m.Advance(time.Second)
	m.Settle()
	for step := range 20 * streamsPerMesh {
		r, peer := m.rng.IntN(len(m.Members)), m.rng.IntN(len(m.Members))
		m.Advance(time.Duration(m.rng.IntN(2)) * 100 * time.Millisecond)
		if m.rng.IntN(40) == 0 {
			m.Partition(r, m.rng.IntN(5)/3)
		}
		m.Deliver(peer, r)
		// A few streams are busy at a time, so that their writes cross.
		s := m.streams[(step/20+m.rng.IntN(6))%streamsPerMesh]
		switch n := m.rng.IntN(20); {
		case n < 2:
			m.Tick(r)
		case n < 4:
			m.publish(r, m.streams[0], 1+m.rng.IntN(16))
		case n < 7 && m.decide(r, m.streams[0]), n < 14 && m.decide(r, s):
		default:
			m.publish(r, s, 1+m.rng.IntN(2))
		}
	}
	m.Settle()
	return m
}

func (m *mesh) judge(s *stream, held vclock.Clock) *model {
	return judge(s.policy, m.retention, s.writes, held)
}

func (m *mesh) randomWrite(s *stream, id, key string) write {
	kinds := []string{"set", "set", "set", "set", "set", "set", "set", "set", "strong", "strong", "delete", "delete", "end", "purge"}
	if s == m.streams[0] {
		kinds = kinds[:12] // a terminal write would freeze the hot key
	}
	w := write{id: id, event: id, key: key, kind: kinds[m.rng.IntN(len(kinds))]}
	if !w.deletes() {
		w.data = map[string]int{}
		for range 2 {
			w.data[string(rune('a'+m.rng.IntN(3)))] = m.rng.IntN(3)
		}
	}
	w.raw = foldtest.Event(id, w.kind, key, jsonOf(w.data))
	return w
}

func (m *mesh) publish(r int, s *stream, count int) {
	var writes []write
	var events []string
	held := m.Held(r)
	for i := range count {
		id, key := fmt.Sprint("e", len(s.writes)+i), keyNames[m.rng.IntN(4)/3]
		w := m.randomWrite(s, id, key)
		if n := len(s.writes); n > 0 && m.rng.IntN(4) == 0 {
			first := s.writes[n-1-m.rng.IntN(min(n, 12))]
			same := func(w write) bool { return w.id == first.id }
			known := slices.ContainsFunc(s.writes, func(w write) bool { return same(w) && held.Has(w.at.Dot) })
			if first.saw == nil && !known && !slices.ContainsFunc(writes, same) {
				w = first
				if m.rng.IntN(3) == 0 {
					w = m.randomWrite(s, first.id, key)
				}
			}
		}
		writes, events = append(writes, w), append(events, w.raw)
	}
	b := m.Publish(r, s.name, events...)
	for i, w := range writes {
		w.at, w.clock = b.Place(i), b.Clock()
		s.writes = append(s.writes, w)
	}
}

// decide answers a conflict that is open in a region, if there is one.
func (m *mesh) decide(r int, s *stream) bool {
	if s.policy != "manual" {
		return false
	}
	k := m.judge(s, m.Held(r)).key(keyNames[0])
	if !k.isOpen() {
		return false
	}
	var d conflict.Decision
	for _, sibling := range k.inForce {
		d.Seen = append(d.Seen, sibling.at.Dot)
	}
	w := m.randomWrite(s, fmt.Sprint("d", len(s.writes)), keyNames[0])
	if m.rng.IntN(4) > 0 {
		w = k.inForce[m.rng.IntN(len(k.inForce))].write
		w.chose, d.Chosen = w.event, event.View([]byte(w.raw)).Identity()
	}
	w.id, w.saw = fmt.Sprint(k.opened, w.event), d.Seen
	b := m.Control(r, keyed.DecisionTopic(s.name), keyed.DecisionRecord(derived.ID(w.id), []byte(w.raw), d))
	w.at, w.clock = b.Place(0), b.Clock()
	s.writes = append(s.writes, w)
	return true
}

func describeRegister(r conflict.Register) string {
	current, exists := r.Current()
	if !exists {
		return "absent"
	}
	siblings := []string{}
	for _, w := range r.Siblings() {
		siblings = append(siblings, string(event.View(w.Event).ID()))
	}
	return fmt.Sprintf("%s %s %v", event.View(current.Event).ID(), r.Value(), siblings)
}

type report struct {
	ID, Type, Subject, CausationID, HomeRegion string
	Data                                       struct {
		Stream, Reason, Rule string
		Fields               []string
		Winner, Loser        struct{ ID, Type, OriginRegion, OriginSeq string }
	}
}

func reports(t *testing.T, r *foldtest.Replica, stream string) []report {
	t.Helper()
	var all []report
	if err := json.Unmarshal([]byte("["+strings.Join(r.Derived(stream), ",")+"]"), &all); err != nil {
		t.Fatal(err)
	}
	return all
}

func settledRegister(r *foldtest.Replica, stream, key string) (register conflict.Register) {
	r.View(func(v fold.View) (err error) {
		register, err = keyed.Register(v.State, stream, key)
		return err
	})
	return register
}

// checkKeys compares both views with the model, and returns the most unsettled writes on one key.
func (m *mesh) checkKeys(t *testing.T, r *foldtest.Replica, s *stream) (most int) {
	held, folded := r.Journal.Heads().Clock(), r.Fold.Progress().Heads.Clock()
	ahead, behind := m.judge(s, held), m.judge(s, folded)
	for _, key := range keyNames {
		state, err := r.Keys.Key(s.name, key)
		register, settled := state.Register, state.Settled
		if errors.Is(err, keyview.ErrNotKeyed) && r.Fold.Progress().Rules.Version == 0 || errors.Is(err, keyview.ErrComputing) {
			return 0
		}
		unsettled := 0
		for _, w := range s.writes {
			if w.key == key && held.Has(w.at.Dot) && !folded.Has(w.at.Dot) {
				unsettled++
			}
		}
		if got, want := describeRegister(register), ahead.describe(key); err != nil || got != want || settled != (unsettled == 0) {
			t.Fatalf("%s/%s (%s), with %d unsettled writes, reads %s (settled %v, error %v); want %s", s.name, key, s.policy, unsettled, got, settled, err, want)
		}
		if got, want := describeRegister(settledRegister(r, s.name, key)), behind.describe(key); got != want {
			t.Fatalf("%s/%s (%s) has settled as %s; want %s", s.name, key, s.policy, got, want)
		}
		most = max(most, unsettled)
	}
	return most
}

// checkReports compares the derived streams with the model, and counts the reasons for losing.
func (m *mesh) checkReports(t *testing.T, r *foldtest.Replica, met map[string]int) {
	losses, compensated, ids := map[string][]modelLoss{}, map[string][]string{}, map[string]bool{}
	lost := map[string]bool{}
	for _, e := range slices.Concat(reports(t, r, derived.Conflicts), reports(t, r, derived.Compensations)) {
		if ids[e.ID] {
			t.Fatalf("two derived events have the id of %+v", e)
		}
		ids[e.ID] = true
		d := e.Data
		switch e.Type {
		case "conflict.resolved":
			losses[d.Stream] = append(losses[d.Stream], modelLoss{d.Winner.ID, d.Loser.ID, d.Loser.Type, d.Reason, d.Fields})
			met[d.Reason]++
			winner, loser := d.Winner.OriginRegion+"/"+d.Winner.OriginSeq, d.Loser.OriginRegion+"/"+d.Loser.OriginSeq
			if lost[winner] || lost[loser] {
				t.Fatalf("a loser has returned in %+v", e)
			}
			lost[loser] = d.Fields == nil
		case "undo":
			compensated[d.Stream] = append(compensated[d.Stream], fmt.Sprint(e.CausationID, d.Fields))
			if e.HomeRegion != d.Loser.OriginRegion {
				t.Fatalf("a compensation is not at home in its loser's region: %+v", e)
			}
		}
	}
	for _, s := range m.streams {
		want := m.judge(s, r.Journal.Heads().Clock()).losses
		if !reflect.DeepEqual(losses[s.name], want) {
			t.Fatalf("%s (%s) reports the losses\n%v\nwant\n%v", s.name, s.policy, losses[s.name], want)
		}
		var once []string
		for _, l := range want {
			if loser := fmt.Sprint(l.Loser, l.Fields); l.Kind == "set" && !slices.Contains(once, loser) {
				once = append(once, loser)
			}
		}
		if !slices.Equal(compensated[s.name], once) {
			t.Fatalf("%s (%s) compensates\n%v\nwant\n%v", s.name, s.policy, compensated[s.name], once)
		}
		for _, key := range keyNames {
			register := settledRegister(r, s.name, key)
			current, _ := register.Current()
			for _, w := range append(register.Siblings(), current) {
				if lost[fmt.Sprint(w.Place.Origin.Region, "/", w.Place.Seq)] {
					t.Fatalf("%s/%s holds the loser at %v", s.name, key, w.Place)
				}
			}
		}
	}
	met["unlike twins"] += len(r.Derived(derived.Rejected))
}

func TestRandomHistoriesMatchTheModel(t *testing.T) {
	foldtest.CollectRarely(t)
	met, ran := map[string]int{}, 0
	for seed := range meshes {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			ran++
			m := newMesh(t, seed)
			first := foldtest.NewReplica(t, m.Members)
			first.Take(m.Batches...)
			first.Drain()
			m.checkReports(t, first, met)
			for _, h := range []*foldtest.History{m.History, m.Reticked(m.rng)} {
				r := foldtest.NewReplica(t, h.Members)
				r.Replay(m.rng, h.Delivery(m.rng), func() {
					if m.rng.IntN(60) == 0 && m.checkKeys(t, r, m.streams[0]) > 32 {
						met["hot keys"]++
					}
					if m.rng.IntN(30) == 0 {
						m.checkKeys(t, r, m.streams[(int(r.Journal.Heads().Stamp()-m.Batches[0].Stamp)/int(time.Second)+m.rng.IntN(3))%streamsPerMesh])
					}
				})
				for _, s := range m.streams {
					if m.checkKeys(t, r, s) > 0 || r.Fold.Progress().IsComputing(keyed.RuleName(s.name)) {
						t.Fatalf("%s has not settled", s.name)
					}
				}
				sameDerived(t, r, first)
			}
		})
	}
	for _, what := range append([]string{"terminal", "resolution", "unlike twins", "hot keys"}, policies[:4]...) {
		if ran == meshes && met[what] < 100 {
			t.Errorf("the histories have only %d cases of %s", met[what], what)
		}
	}
	t.Log(met)
}

func sameDerived(t *testing.T, got, want *foldtest.Replica) {
	t.Helper()
	for _, m := range want.Digests() {
		if !slices.Equal(got.Derived(m.Name), want.Derived(m.Name)) {
			t.Fatalf("%s differs between replicas", m.Name)
		}
	}
	if !slices.Equal(got.Digests(), want.Digests()) {
		t.Fatalf("the digests are %v; want %v", got.Digests(), want.Digests())
	}
}
