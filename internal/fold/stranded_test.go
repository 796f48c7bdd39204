package fold_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"replicator/internal/feed"
	"replicator/internal/fold/derived"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/internal/journal/batch/batchtest"
	"replicator/internal/test/foldtest"
	"replicator/vclock"
)

func fieldOfEach[T string | []byte](events []T, path string) (values []string) {
	for _, e := range events {
		values = append(values, gjson.Get(string(e), path).String())
	}
	return values
}

func wantEach(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: %q; want %q", what, got, want)
	}
}

func TestAStrandedWriteLosesOnlyToAConcurrentOneThatWasMadeLater(t *testing.T) {
	s := newStory(t, 2, keyedBy(laterWins))
	s.write(0, "a0", "set", "a")
	s.write(0, "b0", "set", "b")
	s.pass(time.Second)
	lost := s.Lose("lost", 0)
	stranded := []*batch.Batch{
		lost.Publish("orders", foldtest.Event("a1", "set", "a", "1"), foldtest.Event("b1", "set", "b", "1"), foldtest.Event("c1", "set", "c", "1")),
		lost.Publish("orders", foldtest.Event("b2", "set", "b", "2"), foldtest.Event("c2", "set", "c", "2")),
	}
	s.write(1, "meanwhile", "set", "a")
	s.Publish(1, "orders", foldtest.Event("c1", "set", "c", "1")) // its sender tried again
	s.pass(time.Second)
	for _, b := range stranded {
		s.Republish(0, b)
	}
	want := map[string]string{"a": "meanwhile", "b": "b2", "c": "c2"}
	s.Take(s.Batches...)
	for key, id := range want {
		state, err := s.Keys.Key("orders", key)
		if current, _ := state.Register.Current(); err != nil || state.Settled || gjson.GetBytes(current.Event, "id").Str != id {
			t.Errorf("%s is provisionally %s, settled %v, %v; want %s", key, current.Event, state.Settled, err, id)
		}
	}
	s.pass(time.Second)
	for key, id := range want {
		s.wantKey(key, id)
	}
	wantEach(t, "the losses", fieldOfEach(s.Derived(derived.Conflicts), "data.[loser.id,winner.id,reason]"), `["a1","meanwhile","last-writer-wins"]`)
	wantEach(t, "the compensations", fieldOfEach(s.Derived(derived.Compensations), "[causationid,homeregion]"), `["a1","r0"]`)
}

func TestAStrandedEventRevisesASealedWindow(t *testing.T) {
	s := newStory(t, 2, "dedup_window: 2m\nwindows: {w: {stream: s, tumbling: 1m, out_of_order: 1s, idle_after: 1s, lateness: 1s, aggregates: {n: count}}}")
	at := s.Now.Format(time.RFC3339)
	timed := func(id string) string {
		return strings.Replace(foldtest.Event(id, "t", "k", "1"), "{", `{"time":"`+at+`",`, 1)
	}
	s.Publish(0, "s", timed("on time"))
	b := s.Lose("lost", 0).Publish("s", timed("stranded"))
	s.pass(time.Hour)
	s.Publish(0, "s", timed("late"))
	s.Republish(1, b)
	s.pass(time.Hour)
	s.Republish(0, b) // by a region that comes back after the dedup window
	s.pass(time.Second)
	wantEach(t, "the results", fieldOfEach(s.Derived("window.w"), "data.values.n"), "1", "2")
	wantEach(t, "the late", fieldOfEach(s.Derived(derived.Late), "data.event.id"), "late")
}

func TestALiveReaderDoesNotGetAStrandedEventAgain(t *testing.T) {
	s := newStory(t, 2, unkeyed)
	b := s.Lose("lost", 0).Publish("s", foldtest.Event("1", "t", "k", "1"), foldtest.Event("2", "t", "k", "1"), foldtest.Event("3", "t", "k", "1"))
	s.Republish(0, b)
	s.Republish(1, b)
	s.pass(time.Second)
	all := []string{"1", "2", "3"}
	for had := range 4 {
		cursor := journal.Cursor{Order: journal.Live, Clock: vclock.Clock(nil).With(vclock.Dot{Origin: b.Origin, Seq: uint64(had)})}
		page := feed.PageBuilder{MaxEvents: 10, MaxBytes: 1 << 20, Cursor: cursor}
		if err := (feed.Source{Journal: s.Journal, Fold: s.Fold}).Read(t.Context(), "s", &page); err != nil {
			t.Fatal(err)
		}
		wantEach(t, fmt.Sprint("after ", had), fieldOfEach(page.Events, "id"), all[had:]...)
	}
}

func TestStrandedEventsFoldAlikeEverywhere(t *testing.T) {
	foldtest.CollectRarely(t)
	const timing = "out_of_order: 1s, idle_after: 1s, lateness: 1s"
	for seed := range 10 {
		h, rng := foldtest.NewHistory(t, 3), batchtest.Rand(uint64(seed))
		h.Rules(0, "retention: 20s\ndedup_window: 5s\nstreams: {s: {conflicts: {policy: "+[]string{laterWins, "fields", "manual"}[seed%3]+"}}}\n"+
			"windows: {w: {stream: s, tumbling: 2s, "+timing+", aggregates: {n: count}}}\n"+
			"joins: {j: {left: {stream: s, types: [l]}, right: {stream: s, types: [r]}, within: 2s, "+timing+"}}")
		h.Settle()
		lost, count := h.Lose("lost", 0), 0
		var stranded []*batch.Batch
		fresh := func() string {
			count++
			return fmt.Sprintf(`{"specversion":"1.0","id":"%d","source":"test","type":%q,"subject":"k%d","time":%q,"data":{"f%d":%d}}`,
				count, "lr"[count%2:][:1], rng.IntN(4), h.Now.Format(time.RFC3339), rng.IntN(3), count)
		}
		var next [3]int
		for step := range 200 {
			r := rng.IntN(3)
			h.Advance(time.Duration(rng.IntN(600)) * time.Millisecond)
			h.Deliver(rng.IntN(3), r)
			switch {
			case step < 60 && rng.IntN(3) == 0:
				stranded = append(stranded, lost.Publish("s", fresh(), fresh()))
			case step > 80 && rng.IntN(2) == 0 && next[r] < len(stranded):
				h.Republish(r, stranded[next[r]])
				next[r]++
			default:
				h.Publish(r, "s", fresh())
			}
		}
		for _, b := range stranded[next[0]:] {
			h.Republish(0, b)
		}
		h.Settle()
		plain, shaken := foldtest.NewReplica(t, h.Members), foldtest.NewReplica(t, h.Members)
		plain.Take(h.Batches...)
		plain.Drain()
		shaken.Replay(rng, h.Delivery(rng), nil)
		got, want := shaken.Fold.Progress().Events, plain.Fold.Progress().Events
		if got != want || want.Position != uint64(count) || !slices.Equal(shaken.Digests(), plain.Digests()) {
			t.Fatalf("seed %d: of %d events, one replica has %v and %v, and the other %v and %v", seed, count, got, shaken.Digests(), want, plain.Digests())
		}
	}
}
