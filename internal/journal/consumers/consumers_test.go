package consumers_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/internal/journal/batch/batchtest"
	"replicator/internal/journal/consumers"
	"replicator/internal/mesh/settle"
	"replicator/internal/mesh/views"
	"replicator/internal/storage/disk/memdisk"
	"replicator/internal/storage/store"
	"replicator/vclock"
)

// The first two would share a key if stream and name were only joined.
var ids = []consumers.ID{{Stream: "a", Name: "bc"}, {Stream: "ab", Name: "c"}, {Stream: "a", Name: "c"}}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newRegion(t *testing.T) (*journal.Journal, *store.Store, *consumers.Table) {
	j, err := journal.Open(journal.Options{FS: memdisk.New(1 << 30), Dir: "/j"})
	must(t, err)
	state, err := store.Open(filepath.Join(t.TempDir(), "state"), store.Options{NoSync: true})
	must(t, err)
	t.Cleanup(func() { must(t, state.Close()) })
	table, err := consumers.Load(state, nil, j)
	must(t, err)
	return j, state, table
}

func TestTheLatestHeldRecordIsInForce(t *testing.T) {
	type change struct {
		id     consumers.ID
		cursor string
		place  vclock.Place
	}
	for seed := range uint64(25) {
		rng, changes := batchtest.Rand(seed), map[string]change{}
		h := batchtest.New(rng, batchtest.Options{Regions: 3, Batches: 200, Control: func(rng *rand.Rand) (string, []byte) {
			c := change{id: ids[rng.IntN(len(ids))], cursor: []string{"", fmt.Sprint(rng.Int())}[rng.IntN(2)]}
			changes[string(consumers.Record(c.id, c.cursor))] = c
			return consumers.Topic, consumers.Record(c.id, c.cursor)
		}})
		j, state, table := newRegion(t)
		order, want := settle.NewOrder(j, nil, "", nil), map[consumers.ID]change{}
		var folded batch.Heads
		for _, arrived := range h.Delivery(rng) {
			must(t, j.Append([]*batch.Batch{arrived}))
			if c, ok := changes[string(arrived.Record())]; ok && arrived.Place(0).Compare(want[c.id].place) > 0 {
				c.place = arrived.Place(0)
				want[c.id] = c
			}
			for {
				b, settled, err := order.Next(views.Held{State: views.First(), Heads: j.Heads()}, views.Members{All: h.Members})
				must(t, err)
				if !settled {
					break
				}
				if b.Kind == batch.Control {
					must(t, consumers.Settle(state, b.Batch, true))
				}
				order.Pop(b)
				folded = folded.With(b.Batch)
			}
			var err error
			switch rng.IntN(8) {
			case 0:
				table, err = consumers.Load(state, folded.Clock(), j)
			case 1, 2:
				err = table.Maintain(folded.Stamp())
			}
			must(t, err)
			for _, id := range ids {
				if got, _, err := table.Get(id); err != nil || got != want[id].cursor {
					t.Fatalf("seed %d: %v is at %q, %v; want %q", seed, id, got, err, want[id].cursor)
				}
			}
		}
		must(t, table.Maintain(folded.Stamp()))
		live := 0
		for _, c := range want {
			live += min(1, len(c.cursor))
		}
		if _, count, err := table.Get(ids[0]); err != nil || count != live {
			t.Fatalf("seed %d: %d consumers once all has settled, %v; want %d", seed, count, err, live)
		}
	}
}

func TestAMalformedRecordIsAnError(t *testing.T) {
	j, state, table := newRegion(t)
	d := batch.Draft{Kind: batch.Control, Stream: consumers.Topic, Body: consumers.Record(ids[0], "cursor")[:7]}
	b, err := batch.Build(d, batch.Author{Origin: vclock.Origin{Region: "a"}}, 1)
	must(t, err)
	must(t, j.Append([]*batch.Batch{b}))
	if _, _, err := table.Get(ids[0]); err == nil || consumers.Settle(state, b, true) == nil {
		t.Error("it was taken")
	}
}
