package fold_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"replicator/internal/feed"
	"replicator/internal/fold/derived"
	"replicator/internal/journal"
	"replicator/internal/journal/batch/batchtest"
	"replicator/internal/mesh/retention"
	"replicator/internal/test/foldtest"
)

// feedOf returns the ids and origins of a stream's events, read in pages of two.
func feedOf(t *testing.T, r *foldtest.Replica, stream string, order journal.Order) (events []string) {
	t.Helper()
	cursor := journal.Cursor{Order: order}
	for {
		page := feed.PageBuilder{Cursor: cursor, MaxEvents: 2, MaxBytes: 1 << 20}
		if err := (feed.Source{Journal: r.Journal, Fold: r.Fold}).Read(t.Context(), stream, &page); err != nil {
			t.Fatal(err)
		}
		if len(page.Events) == 0 {
			return events
		}
		for _, raw := range page.Events {
			events = append(events, gjson.GetBytes(raw, "id").Str+"@"+gjson.GetBytes(raw, "originregion").Str)
		}
		cursor = page.Cursor
	}
}

// outage returns a history in which r2 has been cut off, and a replica of r0.
func outage(t *testing.T, rules string) (*foldtest.History, *foldtest.Replica, func()) {
	h := foldtest.NewHistory(t, 3)
	r := foldtest.NewReplica(t, h.Members)
	pass := func() {
		h.Advance(time.Second)
		h.Confirm()
		r.Take(h.HeldBy(0)...)
		r.Drain()
	}
	h.Rules(0, rules)
	pass()
	h.Partition(2, 1)
	return h, r, pass
}

func TestLateEventsStandAfterWhatTheMajoritySettled(t *testing.T) {
	h, r, pass := outage(t, "suspend_after: 2s")
	h.Publish(2, "s", foldtest.Event("early", "t", "k", "1"))
	h.Advance(time.Second)
	h.Publish(0, "s", foldtest.Event("waiting", "t", "k", "1"))
	pass()
	wantEach(t, "the feed before the change of view", feedOf(t, r, "s", journal.Settled))

	h.ChangeView(2)
	h.Publish(1, "s", foldtest.Event("meanwhile", "t", "k", "1"))
	pass()
	wantEach(t, "the feed of the majority", feedOf(t, r, "s", journal.Settled), "waiting@r0", "meanwhile@r1")
	wantEach(t, "the missing", r.Fold.Progress().Presence.Missing.Regions(), "r2")

	h.Partition(2, 0)
	pass()
	h.ChangeView()
	h.Publish(2, "s", foldtest.Event("back", "t", "k", "1"))
	pass()
	wantEach(t, "the feed after the return", feedOf(t, r, "s", journal.Settled), "waiting@r0", "meanwhile@r1", "early@r2", "back@r2")
	wantEach(t, "the missing", r.Fold.Progress().Presence.Missing.Regions())
}

func TestALateTwinCountsOnceThoughItIsTheOlder(t *testing.T) {
	h, r, pass := outage(t, "{suspend_after: 2s, retention: 1m}")
	h.Publish(2, "s", foldtest.Event("same", "t", "k", "1"), foldtest.Event("differs", "t", "k", "1"))
	h.ChangeView(2)
	pass()
	h.Publish(0, "s", foldtest.Event("same", "t", "k", "1"), foldtest.Event("differs", "t", "k", "2"))
	// The outage outlasts both the retention and the dedup window.
	for range 100 {
		h.Publish(1, "filler", foldtest.Event(fmt.Sprint(h.Now), "t", "k", "1"))
		h.Advance(5 * time.Second)
		pass()
		r.Checkpoint()
		r.TrimBy(retention.For(r.Fold.Checkpointed().Retention(), r.Journal.Heads()))
	}
	h.Partition(2, 0)
	pass()
	for _, order := range []journal.Order{journal.Settled, journal.Live} {
		wantEach(t, "the feed", feedOf(t, r, "s", order), "same@r0", "differs@r0")
	}
	wantEach(t, "the reports", fieldOfEach(r.Derived(derived.Rejected), "data.event.id"), "differs")
}

func TestAnAwayMemberDoesNotBecomeIdle(t *testing.T) {
	h, r, pass := outage(t, "{suspend_after: 2s, windows: {w: {stream: s, tumbling: 10s, idle_after: 1s, out_of_order: 1s, aggregates: {n: count}}}}")
	h.Publish(2, "s", foldtest.Event("away", "t", "k", "1"))
	h.Publish(0, "s", foldtest.Event("present", "t", "k", "1"))
	for i := range 60 {
		if i == 30 {
			h.ChangeView(2)
		}
		pass()
	}
	wantEach(t, "the results while r2 is away", r.Derived("window.w"))
	h.Partition(2, 0)
	// Its late event makes it active, and it is idle again a second later.
	pass()
	pass()
	pass()
	wantEach(t, "the results", fieldOfEach(r.Derived("window.w"), "[type,data.values.n]"), `["window.closed","2"]`)
}

// suspendOnly heals the network and suspends one region, which may be cut off again.
func suspendOnly(h *foldtest.History, r int, rng *rand.Rand) {
	for other := range 3 {
		h.Partition(other, 0)
	}
	h.Partition(r, rng.IntN(2))
	h.ChangeView(r)
}

// changingViews writes events, some of them twice, while one region after another is cut off and suspended.
func changingViews(t *testing.T, rng *rand.Rand) (h *foldtest.History, identities int) {
	h = foldtest.NewHistory(t, 3)
	h.Rules(0, "{suspend_after: 2s, windows: {w: {stream: s, tumbling: 5s, idle_after: 1s, out_of_order: 1s, aggregates: {n: count}}}}")
	h.Confirm()
	ids := map[int]bool{}
	for range 120 {
		h.Advance(time.Duration(rng.IntN(500)) * time.Millisecond)
		r := rng.IntN(3)
		switch dice := rng.IntN(20); {
		case dice < 8:
			id := rng.IntN(60)
			ids[id] = true
			h.Publish(r, "s", foldtest.Event(fmt.Sprint(id), "t", "k", "1"))
		case dice < 13:
			h.Deliver(rng.IntN(3), r)
		case dice < 16:
			h.Tick(r)
		case dice < 18:
			h.Confirm()
		default:
			suspendOnly(h, r, rng)
		}
	}
	h.Settle()
	h.ChangeView()
	h.Advance(time.Minute)
	h.Confirm()
	return h, len(ids)
}

func TestEveryDeliveryOfChangingViewsFoldsAlike(t *testing.T) {
	foldtest.CollectRarely(t)
	for seed := range uint64(12) {
		rng := batchtest.Rand(seed)
		h, identities := changingViews(t, rng)
		first := foldtest.NewReplica(t, h.Members)
		first.Take(h.Batches...)
		first.Drain()
		want := feedOf(t, first, "s", journal.Settled)
		if len(want) != identities || len(feedOf(t, first, "s", journal.Live)) != identities {
			t.Fatalf("seed %d: %d identities were published, and the feed has %v", seed, identities, want)
		}
		for range 3 {
			r := foldtest.NewReplica(t, h.Members)
			r.Replay(rng, h.Delivery(rng), func() {
				if got := feedOf(t, r, "s", journal.Settled); !slices.Equal(got, want[:len(got)]) {
					t.Fatalf("seed %d: settled %v, and in the end %v", seed, got, want)
				}
			})
			if r.Fold.Progress().Events != first.Fold.Progress().Events || !slices.Equal(r.Digests(), first.Digests()) {
				t.Fatalf("seed %d: two replicas have emitted %v and %v", seed, r.Derived("window.w"), first.Derived("window.w"))
			}
		}
	}
}
