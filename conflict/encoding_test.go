package conflict

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"replicator/internal/base/codec"
	"replicator/vclock"
)

func storedStories(t testing.TB) (all [][]byte) {
	for _, s := range stories {
		r := play(t, s.script)
		all = append(all, r.Encode(nil))
	}
	return all
}

func TestDecodeRefusesDamage(t *testing.T) {
	for _, data := range storedStories(t) {
		for n := range data {
			if _, err := Decode(data[:n], nil); err == nil {
				t.Fatalf("took %d bytes of %q", n, data)
			}
		}
		if _, err := Decode(append(data, 0), nil); err == nil {
			t.Fatalf("took a byte after %q", data)
		}
	}
	if _, err := Decode([]byte{formatVersion + 1}, nil); err == nil || errors.Is(err, codec.ErrMalformed) || !strings.Contains(err.Error(), "format 2") {
		t.Errorf("a newer format gave %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	for _, data := range storedStories(f) {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := Decode(data, nil)
		if err != nil {
			return
		}
		if again := reload(t, &r); !bytes.Equal(again.Encode(nil), r.Encode(nil)) {
			t.Fatal("the stored form is not stable")
		}
		for _, policy := range []Policy{TypePriority, Fields, Manual} {
			next := r
			next.Apply(&Rule{Policy: policy, Order: []string{"set"}}, Write{Event: eventOf("z1", "set", `{"x":1}`)}, nil)
			next = reload(t, &next)
			next.Value()
		}
	})
}

// BenchmarkWrite is what the fold does for a write without a conflict: load, apply, store.
func BenchmarkWrite(b *testing.B) {
	for _, policy := range []Policy{LastWriterWins, TypePriority, Fields, Manual} {
		b.Run(string(policy), func(b *testing.B) {
			rule := &Rule{Policy: policy, Order: []string{"cancel"}, DeleteOn: []string{"del"}}
			w := Write{Place: vclock.Place{Dot: dotOf("a1")}, Event: eventOf("a1", "set", `{"total":"12.50","city":"Recife","items":3}`)}
			stored, spare := new(Register).Encode(nil), []byte(nil)
			b.ReportAllocs()
			for b.Loop() {
				r, err := Decode(stored, nil)
				if err != nil {
					b.Fatal(err)
				}
				w.Place.Seq++
				r.Apply(rule, w, nil)
				stored, spare = r.Encode(spare[:0]), stored
			}
		})
	}
}
