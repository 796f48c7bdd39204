package batch

import (
	"reflect"
	"testing"

	"github.com/google/uuid"

	"replicator/vclock"
)

func TestStrandedSurvivesEncodingAndIsChecked(t *testing.T) {
	first := vclock.Dot{Origin: vclock.Origin{Region: "c", Incarnation: 7}, Seq: 5}
	build := func(s Stranded, ids ...uuid.UUID) (*Batch, error) {
		return Build(Draft{Kind: Events, Stream: "s", IDs: ids, Stranded: &s}, Author{Origin: vclock.Origin{Region: "a"}}, 9)
	}
	sound := Stranded{Source: Hash{1}, Stamp: 3, Copies: []vclock.Dot{first}, Clock: vclock.Clock{first}}
	if b, err := build(sound, uuid.Max); err != nil || b.Kind != Events || !reflect.DeepEqual(*b.Stranded, sound) {
		t.Fatalf("got %+v, %v", b, err)
	}
	if _, err := build(sound); err == nil {
		t.Error("a batch without events was built")
	}
	for _, s := range []Stranded{{Stamp: 3}, {Copies: sound.Copies}, {Stamp: 3, Copies: []vclock.Dot{{Origin: first.Origin}}}} {
		if _, err := build(s, uuid.Max); err == nil {
			t.Errorf("%+v was built", s)
		}
	}
}
