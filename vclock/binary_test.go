package vclock_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"replicator/vclock"
)

func TestTheBinaryFormIsFixed(t *testing.T) {
	clock, _ := vclock.Clock{{Origin: vclock.Origin{Region: "ab", Incarnation: 7}, Seq: 300}}.MarshalBinary()
	if want := "\x01\x02ab\x00\x00\x00\x00\x00\x00\x00\x07\xac\x02"; string(clock) != want {
		t.Errorf("the clock is %q, want %q", clock, want)
	}
	data, _ := vclock.Stamp(258).MarshalBinary()
	if want := "\x00\x00\x00\x00\x00\x00\x01\x02"; string(data) != want {
		t.Errorf("the stamp is %q, want %q", data, want)
	}
	var s vclock.Stamp
	if err := s.UnmarshalBinary(data); err != nil || s != 258 {
		t.Errorf("read %d, %v", s, err)
	}
	if s.UnmarshalBinary(data[1:]) == nil {
		t.Error("seven bytes were read as a stamp")
	}
}

func TestAClockIsReadWholeOrNotAtAll(t *testing.T) {
	for seed := range uint64(200) {
		want := randomClock(rand.New(rand.NewPCG(seed, 0)))
		data, err := want.MarshalBinary()
		if err != nil {
			t.Fatal(err)
		}
		for size := range len(data) + 2 {
			var got vclock.Clock
			err := got.UnmarshalBinary(append(data, 0)[:size])
			if (err == nil) != (size == len(data)) || err == nil && !slices.Equal(got, want) || err != nil && got != nil {
				t.Fatalf("seed %d: %d of %d bytes gave %v, %v", seed, size, len(data), got, err)
			}
		}
	}
}

func TestAnIllFormedClockIsNeitherStoredNorRead(t *testing.T) {
	a, b := vclock.Dot{Origin: origins[0], Seq: 1}, vclock.Dot{Origin: origins[1], Seq: 1}
	for name, c := range map[string]vclock.Clock{"unsorted": {b, a}, "repeated": {a, a}, "zero": {{Origin: a.Origin}}} {
		data, err := c.MarshalBinary()
		if err == nil || new(vclock.Clock).UnmarshalBinary(data) == nil {
			t.Errorf("the %s clock was taken", name)
		}
	}
}
