package vclock_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"replicator/vclock"
)

var origins = []vclock.Origin{{Region: "a", Incarnation: 1}, {Region: "a", Incarnation: math.MaxUint64}, {Region: "ab"}, {Region: "b", Incarnation: 1}}

func randomDot(rng *rand.Rand) vclock.Dot {
	return vclock.Dot{Origin: origins[rng.IntN(len(origins))], Seq: rng.Uint64N(4)}
}

// randomClock leaves spare capacity, which a careless append would write to.
func randomClock(rng *rand.Rand) vclock.Clock {
	c := make(vclock.Clock, 0, 8)
	for _, o := range origins {
		if seq := rng.Uint64N(3); seq > 0 {
			c = append(c, vclock.Dot{Origin: o, Seq: seq})
		}
	}
	return c
}

func pointwise(a, b vclock.Clock, f func(x, y uint64) uint64) (c vclock.Clock) {
	for _, o := range origins {
		if seq := f(a.Get(o), b.Get(o)); seq > 0 {
			c = append(c, vclock.Dot{Origin: o, Seq: seq})
		}
	}
	return c
}

func TestClocksFormALattice(t *testing.T) {
	eq := slices.Equal[vclock.Clock]
	larger, smaller := func(x, y uint64) uint64 { return max(x, y) }, func(x, y uint64) uint64 { return min(x, y) }
	orders := map[[2]bool]vclock.Order{{true, true}: vclock.Equal, {true, false}: vclock.After, {false, true}: vclock.Before, {false, false}: vclock.Concurrent}
	for seed := range uint64(5000) {
		rng := rand.New(rand.NewPCG(seed, 0))
		a, b, c, d := randomClock(rng), randomClock(rng), randomClock(rng), randomDot(rng)
		before := slices.Concat(a[:cap(a)], b[:cap(b)])
		laws := map[string]bool{
			"reflexive":         a.Covers(a) && a.Covers(nil),
			"antisymmetric":     (a.Covers(b) && b.Covers(a)) == eq(a, b),
			"transitive":        !a.Covers(b) || !b.Covers(c) || a.Covers(c),
			"merge is max":      eq(a.Merge(b), pointwise(a, b, larger)),
			"meet is min":       eq(a.Meet(b), pointwise(a, b, smaller)),
			"least upper":       (c.Covers(a) && c.Covers(b)) == c.Covers(a.Merge(b)),
			"greatest lower":    (a.Covers(c) && b.Covers(c)) == a.Meet(b).Covers(c),
			"commutative":       eq(a.Merge(b), b.Merge(a)) && eq(a.Meet(b), b.Meet(a)),
			"associative":       eq(a.Merge(b).Merge(c), a.Merge(b.Merge(c))) && eq(a.Meet(b).Meet(c), a.Meet(b.Meet(c))),
			"absorbing":         eq(a.Merge(a.Meet(b)), a) && eq(a.Meet(a.Merge(b)), a),
			"distributive":      eq(a.Meet(b.Merge(c)), a.Meet(b).Merge(a.Meet(c))),
			"order is merge":    a.Covers(b) == eq(a.Merge(b), a),
			"compare":           a.Compare(b) == orders[[2]bool{eq(a.Merge(b), a), eq(a.Merge(b), b)}],
			"next is new":       !a.Has(a.Next(d.Origin)) && a.Next(d.Origin).Seq == a.Get(d.Origin)+1,
			"with adds one dot": eq(a.With(d), pointwise(a, vclock.Clock{d}, larger)),
			"has":               a.With(d).Has(d) && a.Has(d) == eq(a.With(d), a),
		}
		laws["immutable"] = eq(before, slices.Concat(a[:cap(a)], b[:cap(b)]))
		for law, holds := range laws {
			if !holds {
				t.Fatalf("seed %d: %q fails for a=%v b=%v c=%v d=%v", seed, law, a, b, c, d)
			}
		}
	}
}

func TestStampsRiseWhateverTheWallClockDoes(t *testing.T) {
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		var s vclock.Stamp
		for range 50 {
			now := time.Unix(rng.Int64N(9e9)-1e9, rng.Int64N(2)*rng.Int64N(1e9))
			next := s.Next(now)
			if next <= s || next.Time().Before(now) || next != s+1 && !next.Time().Equal(now) || next.String() <= s.String() {
				t.Fatalf("seed %d: after %v at %v comes %v", seed, s, now, next)
			}
			s = next
		}
	}
}

func TestStampsStayInRange(t *testing.T) {
	const last = vclock.Stamp(math.MaxInt64)
	for name, c := range map[string]struct{ got, want vclock.Stamp }{
		"year 1":          {vclock.StampOf(time.Time{}), 0},
		"year 9999":       {vclock.StampOf(time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)), last},
		"add":             {vclock.Stamp(5).Add(-2), 3},
		"add past last":   {(last - 1).Add(time.Hour), last},
		"add before zero": {vclock.Stamp(5).Add(math.MinInt64), 0},
		"next of last":    {last.Next(time.Unix(1, 0)), last},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %d, want %d", name, c.got, c.want)
		}
	}
	if got := vclock.Stamp(1e9).String(); got != "1970-01-01T00:00:01.000000000Z" {
		t.Errorf("got %s", got)
	}
}

func TestPlacesOrderByStampOriginAndNumber(t *testing.T) {
	var sorted []vclock.Place
	for _, stamp := range []vclock.Stamp{0, 1, math.MaxInt64} {
		for _, o := range origins {
			for _, seq := range []uint64{1, 2, math.MaxUint64} {
				sorted = append(sorted, vclock.Place{Stamp: stamp, Dot: vclock.Dot{Origin: o, Seq: seq}})
			}
		}
	}
	for i, p := range sorted {
		for k, q := range sorted {
			if got := p.Compare(q); got != max(-1, min(1, i-k)) {
				t.Fatalf("%v against %v: %d", p, q, got)
			}
		}
	}
}
