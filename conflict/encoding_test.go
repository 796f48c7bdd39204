package conflict

import (
	"bytes"
	"strings"
	"testing"

	"replicator/vclock"
)

func storedStories(t testing.TB) (all [][]byte) {
	for _, s := range stories {
		r := play(t, s.script)
		all = append(all, r.AppendBinary(nil))
	}
	return all
}

func TestDecodeRefusesDamage(t *testing.T) {
	for _, data := range storedStories(t) {
		for n := range data {
			if _, err := Decode(data[:n]); err == nil {
				t.Fatalf("took %d bytes of %q", n, data)
			}
		}
		if _, err := Decode(append(data, 0)); err == nil {
			t.Fatalf("took a byte after %q", data)
		}
	}
	if _, err := Decode([]byte{formatVersion + 1}); err == nil || !strings.Contains(err.Error(), "run a newer replicator") {
		t.Errorf("a newer format gave %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	for _, data := range storedStories(f) {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := Decode(data)
		if err != nil {
			return
		}
		if again := reload(t, &r); !bytes.Equal(again.AppendBinary(nil), r.AppendBinary(nil)) {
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
			stored, spare := new(Register).AppendBinary(nil), []byte(nil)
			b.ReportAllocs()
			for b.Loop() {
				r, err := Decode(stored)
				if err != nil {
					b.Fatal(err)
				}
				w.Place.Seq++
				r.Apply(rule, w, nil)
				stored, spare = r.AppendBinary(spare[:0]), stored
			}
		})
	}
}
