package vclock_test

import (
	"bytes"
	"encoding/gob"
	"math/rand/v2"
	"slices"
	"testing"

	"replicator/vclock"
)

func TestTheBinaryFormIsFixed(t *testing.T) {
	clock, _ := vclock.Clock{{Origin: vclock.Origin{Region: "ab", Incarnation: 7}, Seq: 300}}.AppendBinary(nil)
	if want := "\x01\x02ab\x00\x00\x00\x00\x00\x00\x00\x07\xac\x02"; string(clock) != want {
		t.Errorf("the clock is %q, want %q", clock, want)
	}
	data, _ := vclock.Stamp(258).AppendBinary(nil)
	if want := "\x00\x00\x00\x00\x00\x00\x01\x02"; string(data) != want {
		t.Errorf("the stamp is %q, want %q", data, want)
	}
	if s, err := vclock.DecodeStamp(data); err != nil || s != 258 {
		t.Errorf("read %d, %v", s, err)
	}
	if _, err := vclock.DecodeStamp(data[1:]); err == nil {
		t.Error("seven bytes were read as a stamp")
	}
}

func TestAClockIsReadWholeOrNotAtAll(t *testing.T) {
	for seed := range uint64(200) {
		want := randomClock(rand.New(rand.NewPCG(seed, 0)))
		data, err := want.AppendBinary(nil)
		if err != nil {
			t.Fatal(err)
		}
		for size := range len(data) + 2 {
			got, err := vclock.DecodeClock(append(data, 0)[:size])
			if (err == nil) != (size == len(data)) || err == nil && !slices.Equal(got, want) || err != nil && got != nil {
				t.Fatalf("seed %d: %d of %d bytes gave %v, %v", seed, size, len(data), got, err)
			}
		}
	}
}

func TestAnIllFormedClockIsNeitherStoredNorRead(t *testing.T) {
	a, b := vclock.Dot{Origin: origins[0], Seq: 1}, vclock.Dot{Origin: origins[1], Seq: 1}
	for name, c := range map[string]vclock.Clock{"unsorted": {b, a}, "repeated": {a, a}, "zero": {{Origin: a.Origin}}} {
		data, err := c.AppendBinary(nil)
		_, readErr := vclock.DecodeClock(data)
		if err == nil || readErr == nil {
			t.Errorf("the %s clock was taken", name)
		}
	}
}

func TestGobStoresClocksAndStampsAsPlainValues(t *testing.T) {
	type origin struct {
		Region      string
		Incarnation uint64
	}
	type dot struct {
		Origin origin
		Seq    uint64
	}
	plain := struct {
		Clock []dot
		Stamp int64
	}{[]dot{{origin{"a", 1}, 2}}, 3}
	var stored bytes.Buffer
	if err := gob.NewEncoder(&stored).Encode(plain); err != nil {
		t.Fatal(err)
	}
	var got struct {
		Clock vclock.Clock
		Stamp vclock.Stamp
	}
	if err := gob.NewDecoder(&stored).Decode(&got); err != nil || got.Clock.Get(origins[0]) != 2 || got.Stamp != 3 {
		t.Errorf("read %v, %v", got, err)
	}
}
