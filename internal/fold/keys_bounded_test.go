package fold_test

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"replicator/conflict"
	"replicator/internal/event"
	"replicator/internal/fold"
	"replicator/internal/fold/derived"
	"replicator/internal/fold/keyed"
	"replicator/internal/journal/batch"
	"replicator/internal/journal/batch/batchtest"
	"replicator/internal/storage/keyspace"
	"replicator/internal/storage/store"
	"replicator/internal/test/foldtest"
	"replicator/vclock"
)

func largeWrite(id, kind, key string, size int) string {
	return foldtest.Event(id, kind, key, fmt.Sprintf(`{"large":%q}`, strings.Repeat("x", size)))
}

// smallWrites returns n writes, which go round the keys k0, k1 and so on.
func smallWrites(name string, n, keys int) (events []string) {
	for i := range n {
		events = append(events, foldtest.Event(fmt.Sprint(name, i), "set", fmt.Sprint("k", i%keys), fmt.Sprintf(`{"n":%d}`, i)))
	}
	return events
}

func firstStory(t *testing.T, rules string) story {
	h := foldtest.NewHistory(t, 2)
	s := story{h, foldtest.NewFirstReplica(t, h.Members), t}
	s.Rules(0, rules)
	s.pass(time.Second)
	return s
}

func allocatedBy(do func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	do()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

// storedIn returns the bytes of the values in some spaces.
func (s story) storedIn(spaces ...keyspace.Space) (size int) {
	s.View(func(v fold.View) error {
		for _, space := range spaces {
			v.State.Scan(space.Key(), store.PrefixEnd(space.Key()), func(_, value []byte) bool {
				size += len(value)
				return true
			})
		}
		return nil
	})
	return size
}

func TestSmallWritesToALargeKeyDoNotEachPayForIt(t *testing.T) {
	for name, s := range map[string]story{"first": firstStory(t, keyedBy("fields")), "present": newStory(t, 2, keyedBy("fields"))} {
		s.Publish(0, "orders", largeWrite("large", "set", "k0", 500_000))
		s.pass(time.Second)
		s.restart()
		s.Take(s.Publish(0, "orders", smallWrites("w", 1000, 1)...))
		read := allocatedBy(func() { s.wantKey("k0", "w999") })
		folded := allocatedBy(func() { s.pass(time.Second) })
		if read > 20<<20 || folded > 20<<20 {
			t.Errorf("%s semantics: the read took %d bytes, and the fold %d", name, read, folded)
		}
		s.restart()
		register := settledRegister(s.Replica, "orders", "k0")
		if got := gjson.ParseBytes(register.Value()); got.Get("n").Int() != 999 || len(got.Get("large").Str) != 500_000 {
			t.Errorf("%s semantics: the value is %.40s", name, got.Raw)
		}
	}
}

func TestALargeEventIsStoredApartFromTheSwitchOnUntilItLeaves(t *testing.T) {
	s := firstStory(t, keyedBy("fields"))
	s.Publish(0, "orders", largeWrite("large", "set", "k0", 100_000))
	s.Publish(0, "orders", smallWrites("a", 2, 1)...)
	s.pass(time.Second)
	if s.storedIn(keyspace.Registers) < 100_000 || s.storedIn(keyspace.KeyedParts) > 0 {
		t.Fatal("the stored form has changed before the switch")
	}
	s.Switch()
	s.Publish(0, "orders", smallWrites("b", 2, 1)...)
	s.pass(time.Second)
	s.restart()
	if register := settledRegister(s.Replica, "orders", "k0"); s.storedIn(keyspace.Registers) > 1000 || len(register.Value()) < 100_000 {
		t.Fatalf("the register has %d bytes, and its value %d", s.storedIn(keyspace.Registers), len(register.Value()))
	}
	if uses := s.Fold.Uses(); len(uses) != 1 || uses[0].Rule != "streams.orders" || uses[0].Bytes < 100_000 {
		t.Errorf("the disk is taken by %v", uses)
	}
	s.Publish(0, "orders", largeWrite("small", "set", "k0", 1))
	s.pass(time.Second)
	if left := s.storedIn(keyspace.KeyedParts); left > 100 {
		t.Errorf("%d bytes are left", left)
	}
}

func TestABatchOverManyLargeKeysTakesManyStepsAndReadsTheSame(t *testing.T) {
	const keys = 24
	s := newStory(t, 2, keyedBy("fields"))
	for i := range keys {
		s.Publish(0, "orders", largeWrite(fmt.Sprint("large", i), "set", fmt.Sprint("k", i), 400_000))
	}
	s.pass(time.Second)
	many := s.Publish(0, "orders", append(smallWrites("w", 2*keys, keys), foldtest.Event("last", "set", "new", "{}"))...)
	s.Settle()
	s.Take(s.Batches...)
	midway := 0
	for s.Step() {
		if p := s.Fold.Progress(); !p.Heads.Has(many.Last()) || p.Done.Has(many.Last()) {
			continue
		}
		midway++
		if midway%2 == 0 {
			s.restart()
		}
		s.wantKey("k0", fmt.Sprint("w", keys))
		s.wantKey("new", "last")
		state, _ := s.Keys.Key("orders", "new")
		settled := state.Settled
		if next, _, _ := s.Keys.NextKey("orders", "l"); settled || next != "new" {
			t.Fatalf("a key whose write waits is listed as %q, and settled is %v", next, settled)
		}
	}
	if midway < 2 {
		t.Errorf("the batch took %d further steps", midway)
	}
	for i := range keys {
		register := settledRegister(s.Replica, "orders", fmt.Sprint("k", i))
		if got := gjson.GetBytes(register.Value(), "n").Int(); got != int64(keys+i) {
			t.Errorf("k%d is %d", i, got)
		}
	}
}

func TestABatchThatGoesRoundLargeKeysReadsEachAFewTimes(t *testing.T) {
	const keys, size, rounds = 24, 400_000, 50
	s := newStory(t, 2, keyedBy("fields"))
	for i := range keys {
		s.Publish(0, "orders", largeWrite(fmt.Sprint("large", i), "set", fmt.Sprint("k", i), size))
	}
	s.pass(time.Second)
	s.restart()
	s.Publish(0, "orders", append(smallWrites("w", rounds*keys, keys), `{"specversion":"1.0","id":"keyless","source":"test","type":"set"}`)...)
	if folded := allocatedBy(func() { s.pass(time.Second) }); folded > 10*keys*size {
		t.Errorf("the fold took %d bytes", folded)
	}
	for i := range keys {
		s.wantKey(fmt.Sprint("k", i), fmt.Sprint("w", (rounds-1)*keys+i))
	}
	if rejected := s.Derived(derived.Rejected); len(rejected) != 1 || s.storedIn(keyspace.KeyedParts) > keys*(size+1000) {
		t.Errorf("%d writes are rejected, and %d bytes stored", len(rejected), s.storedIn(keyspace.KeyedParts))
	}
}

func TestManyLosersReferToOneLargeWinner(t *testing.T) {
	const losers, size = 200, 100_000
	s := newStory(t, 2, keyedBy(laterWins))
	s.Publish(0, "orders", largeWrite("large", "purge", "k0", size))
	s.Advance(time.Millisecond)
	s.Publish(1, "orders", smallWrites("w", losers, 1)...)
	s.pass(time.Second)
	s.restart()
	all := s.Derived(derived.Conflicts)
	if len(all) != losers || len(s.Derived(derived.Compensations)) != losers || len(gjson.Get(all[0], "data.winner.data.large").Str) != size {
		t.Fatalf("there are %d reports, or the first lacks the winner", len(all))
	}
	last := gjson.Get(all[losers-1], "data")
	if last.Get("winner.id").Str != "large" || len(last.Get("winner.data.large").Str) != size || last.Get("loser.data.n").Int() != losers-1 {
		t.Errorf("the last report is %.900s", last.Raw)
	}
	if stored := s.storedIn(keyspace.DerivedEvents, keyspace.ResolvedConflicts, keyspace.KeyedParts); stored > 3*size+3000*losers {
		t.Errorf("the reports take %d bytes", stored)
	}

	passed := allocatedBy(func() {
		s.View(func(v fold.View) error {
			return errors.Join(
				keyed.ScanConflicts(v.State, false, uuid.Nil, func(*keyed.Conflict) bool { return true }),
				v.Derived.Skim(derived.Conflicts, 0, losers, func([]byte, vclock.Place) bool { return true }))
		})
	})
	if passed > 10*size {
		t.Errorf("passing over the conflicts and their reports took %d bytes", passed)
	}

	// The winner stays for as long as its latest conflict.
	s.pass(40 * time.Second)
	s.write(1, "later", "set", "k0")
	s.pass(40 * time.Second)
	s.restart()
	id := gjson.Get(s.Derived(derived.Conflicts)[losers], "data.conflict").Str
	s.View(func(v fold.View) error {
		c, err := keyed.FindConflict(v.State, uuid.MustParse(id))
		if c == nil || len(c.Winner.Event) < size {
			t.Error("the conflict lacks its winner")
		}
		trimmed, length := v.Derived.Extent(derived.Conflicts)
		if trimmed != losers || length != losers+1 {
			t.Errorf("%d of %d reports are trimmed", trimmed, length)
		}
		return errors.Join(err, v.Derived.Scan(derived.Conflicts, trimmed, length, func(raw []byte, _ vclock.Place) bool {
			if len(gjson.GetBytes(raw, "data.winner.data.large").Str) != size {
				t.Error("the last report lacks its winner")
			}
			return true
		}))
	})
	s.pass(time.Hour)
	s.restart()
	if left := s.storedIn(keyspace.KeyedParts, keyspace.DerivedEvents); left > 100 {
		t.Errorf("%d bytes are left", left)
	}
}

func TestRulesThatRejectALargeEventShareOneCopy(t *testing.T) {
	const rules, size = 10, 100_000
	document := "windows:\n"
	for i := range rules {
		document += fmt.Sprintf("  w%d: {stream: orders, tumbling: 1m, aggregates: {n: sum(data.large)}}\n", i)
	}
	s := newStory(t, 2, document)
	s.Publish(0, "orders", largeWrite("large", "set", "k", size))
	s.pass(time.Second)
	reports := s.Derived(derived.Rejected)
	if stored := s.storedIn(keyspace.DerivedEvents); len(reports) != rules || stored > 2*size {
		t.Fatalf("%d reports take %d bytes", len(reports), stored)
	}
	if last := gjson.Get(reports[rules-1], "data"); len(last.Get("event.data.large").Str) != size || last.Get("reason").Str == "" {
		t.Errorf("the last report is %.300s", last.Raw)
	}
}

func TestPostponedWritesFoldAlikeEverywhere(t *testing.T) {
	s := newStory(t, 2, keyedBy("manual"))
	for i := range 12 {
		s.Publish(0, "orders", largeWrite(fmt.Sprint("large", i), "set", fmt.Sprint("k", i), 400_000))
	}
	for round := range 3 {
		s.Advance(time.Millisecond)
		s.Publish(1, "orders", append(smallWrites(fmt.Sprint("w", round, "-"), 36, 12), smallWrites("w0-", 3, 12)[:round]...)...)
	}
	s.pass(time.Second)
	if stored := s.storedIn(keyspace.DerivedEvents); stored > 13*400_000 || len(s.Derived(derived.Conflicts)) != 3*36 {
		t.Errorf("%d reports take %d bytes", len(s.Derived(derived.Conflicts)), stored)
	}
	for seed := range uint64(2) {
		rng := batchtest.Rand(seed)
		h := s.Reticked(rng)
		r := foldtest.NewReplica(t, h.Members)
		r.Replay(rng, h.Delivery(rng), nil)
		sameDerived(t, r, s.Replica)
	}
}

func TestTheMarkOfACompensationExpiresWithTheIdentity(t *testing.T) {
	for want, s := range map[int]story{1: firstStory(t, keyedBy(laterWins)), 2: newStory(t, 2, keyedBy(laterWins))} {
		for round := range 2 {
			s.write(0, "a", "set", fmt.Sprint("k", round))
			s.write(1, fmt.Sprint("b", round), "set", fmt.Sprint("k", round))
			s.pass(time.Second)
			s.pass(time.Hour)
			s.restart()
		}
		s.wantCompensated(slices.Repeat([]string{"a"}, want)...)
		if left := s.storedIn(keyspace.Compensations); left > 0 {
			t.Errorf("%d bytes of marks are left", left)
		}
	}
}

func TestAChosenEventIsNotCompensatedAgainHoweverLateItLoses(t *testing.T) {
	s := newStory(t, 2, keyedBy("manual"))
	a, b := s.write(0, "a", "set", "k"), s.write(1, "b", "set", "k")
	s.pass(time.Second)
	choose := func(r int, name, id string, seen ...*batch.Batch) *batch.Batch {
		raw := []byte(foldtest.Event(id, "set", "k", "{}"))
		d := conflict.Decision{Chosen: event.View(raw).Identity(), Seen: []vclock.Dot{seen[0].Last(), seen[1].Last()}}
		return s.Control(r, keyed.DecisionTopic("orders"), keyed.DecisionRecord(derived.ID(name), raw, d))
	}
	// The rival decision comes after a partition that is longer than retention.
	first := choose(0, "first", "a", a, b)
	s.Advance(time.Hour)
	tick := s.Tick(0)
	s.Advance(time.Millisecond)
	rival := choose(1, "rival", "b", a, b)
	s.Settle()
	s.Take(s.Batches...)
	for !s.Fold.Progress().Heads.Has(tick.Last()) && s.Step() {
	}
	s.restart()
	s.pass(time.Hour)
	s.restart()
	choose(0, "review", "a", first, rival)
	s.pass(time.Second)
	if got := len(s.Derived(derived.Conflicts)); got != 4 {
		t.Errorf("there are %d reports; want two openings and two losses", got)
	}
	s.wantCompensated("b")
}
