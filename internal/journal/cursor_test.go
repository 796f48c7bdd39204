package journal_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"replicator/internal/journal"
	"replicator/vclock"
)

var cursorOrigins = []vclock.Origin{{Region: "a", Incarnation: 1}, {Region: "a", Incarnation: math.MaxUint64}, {Region: "ab"}, {Region: "b", Incarnation: 1}}

// keptCursor pins the format: clients hold cursors across upgrades.
var keptCursor = journal.Cursor{Order: journal.Settled, Stream: journal.StreamTag("orders"), Clock: vclock.Clock{{Origin: cursorOrigins[0], Seq: 300}}}

func TestACursorParsesBackFromItsText(t *testing.T) {
	if got := keptCursor.String(); got != "AXPlL_3uAWEAAAAAAAAAAawCEdeOUQ" {
		t.Errorf("the format changed: %s", got)
	}
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 0))
		want := journal.Cursor{Order: []journal.Order{journal.Live, journal.Settled}[seed%2], Stream: rng.Uint32()}
		for _, origin := range cursorOrigins {
			want.Clock = want.Clock.With(vclock.Dot{Origin: origin, Seq: rng.Uint64N(3)})
		}
		want.Clock = want.Clock.With(vclock.Dot{Origin: cursorOrigins[rng.IntN(len(cursorOrigins))], Seq: rng.Uint64() >> rng.IntN(65)})
		text := want.String()
		got, err := journal.ParseCursor(text)
		if err != nil || got.Order != want.Order || got.Stream != want.Stream || !slices.Equal(got.Clock, want.Clock) || strings.ContainsAny(text, "+/=") {
			t.Fatalf("seed %d: %s gave %v, %v; want %v", seed, text, got, err, want)
		}
		for i := range text {
			for _, bad := range []string{text[:i], text[:i] + string(text[i]^1) + text[i+1:]} {
				if _, err := journal.ParseCursor(bad); err == nil {
					t.Fatalf("seed %d: took %q, a damaged %q", seed, bad, text)
				}
			}
		}
	}
}

func madeUpCursors() []string {
	live := func(dots ...vclock.Dot) string { return journal.Cursor{Order: journal.Live, Clock: dots}.String() }
	a, b := vclock.Dot{Origin: cursorOrigins[0], Seq: 1}, vclock.Dot{Origin: cursorOrigins[3], Seq: 1}
	return []string{
		"", "0", "latest", live(a) + "=", live(a) + "\n", journal.Cursor{Order: 'x'}.String(),
		live(b, a), live(a, a), live(vclock.Dot{Origin: a.Origin}), strings.Repeat("A", 20<<10),
	}
}

func TestMadeUpCursorsAreRefused(t *testing.T) {
	for _, text := range madeUpCursors() {
		if c, err := journal.ParseCursor(text); err == nil {
			t.Errorf("%.40q gave %v", text, c)
		}
	}
}

func FuzzParseCursor(f *testing.F) {
	for _, text := range append(madeUpCursors(), keptCursor.String(), journal.Cursor{Order: journal.Live}.String()) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		c, err := journal.ParseCursor(text)
		if err == nil && (c.String() != text || !slices.Equal(vclock.Clock(nil).Merge(c.Clock), c.Clock)) {
			t.Fatalf("%q gave %v", text, c)
		}
	})
}
