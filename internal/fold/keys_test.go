package fold_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/google/uuid"

	"replicator/internal/fold"
	"replicator/internal/fold/derived"
	"replicator/internal/fold/keyed"
	"replicator/internal/journal/batch/batchtest"
	"replicator/internal/test/foldtest"
	"replicator/vclock"
)

const (
	unkeyed   = "retention: 1m\n"
	laterWins = "last-writer-wins"
	r0Wins    = "region-priority, order: [r0, r2]"
)

func keyedBy(policy string) string {
	return unkeyed + "streams: {orders: {delete_on: [delete, purge], conflicts: {policy: " + policy + ", terminal: [purge], compensate: {set: undo}}}}"
}

func TestStreamKeyedLaterIsComputedFromTheHorizon(t *testing.T) {
	s := newStory(t, 3, unkeyed+"streams: {live: {conflicts: {policy: manual}}}")
	fill := func(name string, rounds int) {
		for round := range rounds {
			var events []string
			for i := range 500 {
				id := fmt.Sprint(name, round, "-", i)
				events = append(events, foldtest.Event(id, "set", id, "{}"))
			}
			s.Publish(0, "orders", events...)
			s.write(1, fmt.Sprint(name, round), "set", fmt.Sprint(name, round, "-0"))
			s.pass(time.Second)
		}
	}
	fill("old", 10)
	s.pass(time.Minute)
	fill("kept", 70) // the first ten of these fall below the horizon too
	s.Rules(0, unkeyed+"streams: {live: {conflicts: {policy: manual}}, orders: {conflicts: {policy: last-writer-wins}}}")
	s.pass(time.Millisecond)
	began := s.Fold.Progress()
	for i := range 12 {
		s.Publish(0, "live", foldtest.Event(fmt.Sprint("a", i), "set", strconv.Itoa(i), "1"))
		s.Publish(1, "live", foldtest.Event(fmt.Sprint("b", i), "set", strconv.Itoa(i), "2"))
		s.write(2, fmt.Sprint("live", i), "set", "kept30-1")
		s.pass(30 * time.Millisecond)
		if p := s.Fold.Progress(); i == 0 && (len(p.Computing) != 1 || p.Needed() > began.Horizon || p.Needed() >= p.Horizon) {
			t.Fatalf("the rule does not pin its history: it needs %v, and the horizon is %v", p.Needed(), p.Horizon)
		}
	}
	if p := s.Fold.Progress(); len(p.Computing) != 0 || p.Needed() != p.Horizon {
		t.Fatal("the rule has not let go of its history")
	}
	for key, want := range map[string]string{"old9-1": "absent", "kept9-1": "absent", "kept11-0": "kept11", "kept69-1": "kept69-1", "kept30-1": "live11"} {
		s.wantKey(key, want)
	}
	turns, all := 0, reports(t, s.Replica, derived.Conflicts)
	for i := range all[1:] {
		if all[i].Data.Stream != all[i+1].Data.Stream {
			turns++
		}
	}
	if turns < 5 {
		t.Errorf("history and live traffic took only %d turns", turns)
	}

	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			rng := batchtest.Rand(seed)
			h := s.Reticked(rng)
			r := foldtest.NewReplica(t, h.Members)
			for _, b := range h.Delivery(rng) {
				for r.Take(b); r.Step(); {
					if computing := r.Fold.Progress().IsComputing(keyed.RuleName("orders")); computing && rng.IntN(4) == 0 {
						r.Checkpoint()
						r.Trim()
					} else if computing && rng.IntN(12) == 0 {
						r.Crash(rng)
					}
				}
			}
			if len(r.Journal.Trimmed()) == 0 {
				t.Error("nothing was trimmed")
			}
			sameDerived(t, r, s.Replica)
		})
	}
}

func TestKeyingAgainCompensatesEachLoserOnce(t *testing.T) {
	s := newStory(t, 3, keyedBy(laterWins))
	rekey := func(policy string) {
		s.Rules(0, unkeyed)
		s.Rules(0, keyedBy(policy))
		s.pass(time.Second)
		s.restart()
	}
	s.write(0, "a", "set", "k")
	s.write(1, "b", "set", "k")
	s.pass(time.Second)
	rekey(laterWins)
	s.wantCompensated("a")

	// This loser has the very stamp of the change that ends the rule.
	s.write(2, "c", "set", "k2")
	s.Advance(time.Millisecond)
	s.Publish(1, "orders", foldtest.Event("d", "set", "k2", "{}"))
	rekey(laterWins)
	s.wantCompensated("a", "c")

	// Another policy has other losers. They are recorded, but a refund would leave both sides refunded.
	rekey(r0Wins)
	s.wantKey("k", "a")
	s.wantCompensated("a", "c")
	rekey(laterWins)
	s.wantCompensated("a", "c")
	if all := s.Derived(derived.Conflicts); len(all) != 4 {
		t.Errorf("the conflicts are %v; want four", all)
	}
}

func TestDeletionIsForgottenOnlyBelowTheHorizonAndOnceCovered(t *testing.T) {
	s := newStory(t, 2, keyedBy(laterWins))
	remembered := func(key string) bool {
		s.restart()
		register := settledRegister(s.Replica, "orders", key)
		_, deleted := register.Tombstone()
		return deleted
	}
	s.write(0, "p", "purge", "k")
	s.write(0, "q", "purge", "idle")
	s.pass(30 * time.Second)
	s.write(1, "early", "set", "k")
	s.pass(time.Second)
	if !remembered("idle") {
		t.Fatal("a deletion above the horizon is forgotten")
	}
	s.pass(time.Minute)
	s.write(1, "late", "set", "k") // with no checkpoint since the deletion expired
	s.pass(time.Second)
	s.wantKey("k", "late")
	if remembered("idle") {
		t.Fatal("an expired deletion is still stored")
	}

	// r1 is away for longer than retention, and writes without knowing of the deletion.
	s.write(0, "p2", "purge", "k")
	s.Advance(time.Hour)
	tick := s.Tick(0)
	s.write(1, "unaware", "set", "k")
	s.Settle()
	s.Take(s.Batches...)
	for !s.Fold.Progress().Heads.Has(tick.Last()) && s.Step() {
	}
	if !remembered("k") {
		t.Fatal("a deletion is forgotten before every member has covered it")
	}
	s.Drain()
	s.wantKey("k", "absent")
	s.wantCompensated("early", "unaware")
}

func TestReportsExpireButOpenConflictsStay(t *testing.T) {
	s := newStory(t, 2, keyedBy(laterWins))
	want := func(trimmed, length uint64, open, resolved int) {
		t.Helper()
		s.restart()
		s.View(func(v fold.View) error {
			found, kept := map[bool]int{}, uint64(0)
			for _, state := range []bool{true, false} {
				if err := keyed.ScanConflicts(v.State, state, uuid.Nil, func(*keyed.Conflict) bool { found[state]++; return true }); err != nil {
					return err
				}
			}
			err := v.Derived.Scan(derived.Conflicts, 0, length, func([]byte, vclock.Place) bool { kept++; return true })
			if from, to := v.Derived.Extent(derived.Conflicts); from != trimmed || to != length || kept != to-from || found[true] != open || found[false] != resolved {
				t.Errorf("%d events stand from %d to %d, with %d open and %d resolved; want %d to %d, %d and %d", kept, from, to, found[true], found[false], trimmed, length, open, resolved)
			}
			return err
		})
	}
	clash := func(key string) {
		s.write(0, key+"0", "set", key)
		s.write(1, key+"1", "set", key)
		s.pass(40 * time.Second)
	}
	clash("a")
	want(0, 1, 0, 1)
	clash("b")
	want(1, 2, 0, 1)
	s.Rules(0, keyedBy("manual"))
	clash("c")
	s.pass(time.Hour)
	want(3, 3, 1, 0)
}

func TestHotKeySeesAWriteThatSettledUnread(t *testing.T) {
	s := newStory(t, 3, keyedBy(laterWins))
	purge := s.write(0, "p", "purge", "hot")
	s.Deliver(0, 2)
	s.Tick(2)
	for i := range 40 {
		s.Take(s.write(1, strconv.Itoa(i), "set", "hot"))
	}
	s.wantKey("hot", "39")
	s.Deliver(0, 1)
	s.Tick(1)
	s.Take(s.Batches...)
	s.Drain()
	if !s.Fold.Progress().Heads.Has(purge.Last()) {
		t.Fatal("the deletion has not settled")
	}
	s.wantKey("hot", "absent")
}

func TestReadIgnoresATwinThatIsNotStoredYet(t *testing.T) {
	s := newStory(t, 2, keyedBy(laterWins))
	first := s.write(0, "a", "set", "k")
	s.Take(s.write(1, "a", "set", "k"))
	s.Note(first)
	s.wantKey("k", "a")
}

func TestHotKeyLosesAWriteToATwinOnAnotherKey(t *testing.T) {
	s := newStory(t, 2, keyedBy(laterWins))
	first := s.write(0, "31", "set", "other")
	for i := range 32 {
		s.Take(s.write(1, strconv.Itoa(i), "set", "hot"))
	}
	s.wantKey("hot", "31")
	s.Take(first)
	s.wantKey("hot", "30")
}
