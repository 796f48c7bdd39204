package joins_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"replicator/internal/test/foldtest"
)

const within = 20 * time.Minute

type sample struct {
	id, key     string
	left, right bool
	at          time.Time
}

// naive joins all events at once.
func naive(events []sample) map[string]bool {
	want, matched := map[string]bool{}, map[string]bool{}
	for _, l := range events {
		for _, r := range events {
			if gap := r.at.Sub(l.at); l.left && r.right && l.id != r.id && l.key != "" && l.key == r.key && gap >= 0 && gap <= within {
				want[l.id+"+"+r.id], matched[l.id+"+"], matched["+"+r.id] = true, true, true
			}
		}
	}
	for _, e := range events {
		for name, selected := range map[string]bool{e.id + "+": e.left, "+" + e.id: e.right} {
			if selected && !matched[name] {
				want[name] = true
			}
		}
	}
	return want
}

// scramble writes events that are up to 6 h late, some of them twice, across partitions and a change of the rule.
func scramble(t *testing.T, rng *rand.Rand) (h *foldtest.History, events []sample) {
	h = foldtest.NewHistory(t, 3)
	rightStream := []string{"a", "b"}[rng.IntN(2)]
	apply := func(lateness string) {
		h.Settle()
		h.Rules(0, fmt.Sprintf("joins: {j: {left: {stream: a, types: [l, both], key: [data.k]}, right: {stream: %s, types: [r, both], key: [data.k]}, within: 20m, out_of_order: %dm, idle_after: %dm%s}}",
			rightStream, rng.IntN(60), 1+rng.IntN(30), lateness))
		h.Settle()
	}
	lateness := []string{"", ", lateness: 7h"}
	apply(lateness[rng.IntN(2)])
	for range 100 {
		h.Advance(time.Duration(rng.IntN(8)) * time.Minute)
		stream := []string{"a", rightStream}[rng.IntN(2)]
		var batch []string
		for range 1 + rng.IntN(4) {
			kind, delay := []string{"l", "r", "both"}[rng.IntN(3)], rng.IntN([]int{3, 37}[rng.IntN(2)])
			e := sample{
				id: fmt.Sprint("e", len(events)), key: []string{"", "x", "xx", "y", "z", "w"}[rng.IntN(6)],
				left: kind != "r" && stream == "a", right: kind != "l" && stream == rightStream,
				at: h.Now.Truncate(10 * time.Minute).Add(-10 * time.Minute * time.Duration(delay)),
			}
			events, batch = append(events, e), append(batch, eventAt(e.id, kind, e.at, fmt.Sprintf(`{"k":%q}`, e.key)))
		}
		region := rng.IntN(3)
		h.Publish(region, stream, batch...)
		switch rng.IntN(40) {
		case 0, 1, 2:
			h.Publish((region+1)%3, stream, batch...)
		case 3, 4:
			h.Partition(rng.IntN(3), rng.IntN(2))
		case 5:
			apply(lateness[rng.IntN(2)])
		default:
			h.Deliver(region, rng.IntN(3))
			h.Tick(rng.IntN(3))
		}
	}
	h.Settle()
	h.Advance(12 * time.Hour)
	h.Settle()
	return h, events
}

// standing returns the output that no match has replaced.
func standing(t *testing.T, all []output) (names map[string]bool, replaced int) {
	names, byID := map[string]bool{}, map[string]string{}
	for _, o := range all {
		if byID[o.ID] != "" || names[o.String()] {
			t.Errorf("%s was emitted twice", o)
		}
		names[o.String()], byID[o.ID] = true, o.String()
		for _, id := range o.Data.Replaces {
			if name := byID[id]; !names[name] || name != o.Data.Left.ID+"+" && name != "+"+o.Data.Right.ID {
				t.Errorf("%s replaces %q", o, name)
			}
			delete(names, byID[id])
			replaced++
		}
	}
	return names, replaced
}

func TestAJoinAgreesWithANaiveOneInAnyOrder(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 0))
			h, events := scramble(t, rng)
			// Other ticks come with one more member, so they are compared among themselves.
			for _, pair := range [][2]*foldtest.History{{h, h}, {h.Reticked(rng), h.Reticked(rng)}} {
				calm, rough := foldtest.NewReplica(t, pair[0].Members), foldtest.NewReplica(t, pair[1].Members)
				calm.Take(pair[0].Batches...)
				calm.Drain()
				rough.Replay(rng, pair[1].Delivery(rng), nil)
				if !slices.Equal(calm.Derived("join.j"), rough.Derived("join.j")) || !slices.Equal(calm.Digests(), rough.Digests()) {
					t.Error("two replicas differ")
				}
				got, replaced := standing(t, outputs(t, calm, "join.j"))
				for name := range naive(events) {
					if !got[name] {
						t.Errorf("%s is missing", name)
					}
					delete(got, name)
				}
				if len(got) > 0 {
					t.Errorf("these are wrong: %v", slices.Sorted(maps.Keys(got)))
				}
				if late := calm.Derived("sys.late"); replaced == 0 || len(late) > 0 {
					t.Errorf("%d were replaced, and these were late: %q", replaced, late)
				}
			}
		})
	}
}
