package keyview_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"replicator/internal/test/foldtest"
)

// backlog returns a region that holds unsettled batches, each of which sets a field of its own in every key.
func backlog(t *testing.T, batches, keys, pad int) (r *foldtest.Replica, names []string) {
	h := foldtest.NewHistory(t, 2)
	r = foldtest.NewReplica(t, h.Members)
	h.Rules(0, "streams: {s: {conflicts: {policy: fields}}}")
	h.Settle()
	h.Advance(time.Second)
	h.Settle()
	for k := range keys {
		names = append(names, fmt.Sprint("k", k))
	}
	for b := range batches {
		var events []string
		for k, name := range names {
			events = append(events, foldtest.Event(fmt.Sprint(b, name), "set", name, fmt.Sprintf(`{"f%d":%q,"n":%d}`, b, strings.Repeat("x", pad), b*keys+k)))
		}
		h.Publish(0, "s", events...)
	}
	r.Take(h.Batches...)
	r.Drain()
	return r, names
}

func TestKeysThatShareBatchesUnpackEachOnce(t *testing.T) {
	const batches, keys = 40, 50
	r, names := backlog(t, batches, keys, 0)
	// The second read goes on from snapshots.
	for range 2 {
		before := r.Keys.Unpacks()
		states, err := r.Keys.Keys("s", names, 4<<20)
		if unpacks := r.Keys.Unpacks() - before; err != nil || len(states) != keys || unpacks > 2*batches {
			t.Fatalf("got %d keys from %d unpacked batches, and %v", len(states), unpacks, err)
		}
		for k, state := range states {
			value := gjson.ParseBytes(state.Register.Value())
			if state.Settled || len(value.Map()) != batches+1 || value.Get("n").Int() != int64((batches-1)*keys+k) {
				t.Fatalf("%s is %s", names[k], value.Raw)
			}
		}
	}
}

func TestKeysThatGrowLeaveTheLastOnesForAnotherRead(t *testing.T) {
	r, names := backlog(t, 10, 8, 10_000)
	for maxBytes, want := range map[int]int{0: 1, 350_000: 3, 1 << 20: 8} {
		states, err := r.Keys.Keys("s", names, maxBytes)
		if err != nil || len(states) != want {
			t.Fatalf("within %d bytes, got %d keys and %v", maxBytes, len(states), err)
		}
		if got := gjson.GetBytes(states[want-1].Register.Value(), "n").Int(); got != int64(9*8+want-1) {
			t.Errorf("the last key has n = %d", got)
		}
	}
}
