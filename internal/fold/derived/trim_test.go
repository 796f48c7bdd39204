package derived

import (
	"path/filepath"
	"testing"

	"replicator/internal/mesh/digests"
	"replicator/internal/storage/store"
	"replicator/vclock"
)

func TestTrimmingEndsAtTheHorizonAndReadsFewEvents(t *testing.T) {
	const stream, events, atEachStamp = "join.j", 3000, 3
	records := 0
	state, err := store.Open(filepath.Join(t.TempDir(), "state.db"), store.Options{NoSync: true, Touch: func(n, _ int) { records += n }})
	if err != nil {
		t.Fatal(err)
	}
	defer state.Close()
	s, err := Load(state, digests.NewLedger("a", nil))
	if err != nil {
		t.Fatal(err)
	}
	for i := range events {
		s.Now = vclock.Stamp(1 + i/atEachStamp)
		s.Emit(stream, Event{Type: "join.matched", Home: "a"})
	}
	for _, step := range []struct {
		horizon    vclock.Stamp
		sent, want uint64
	}{{1, events, 0}, {2, events, 3}, {2, events, 3}, {700, 1, 3}, {700, 1000, 1000}, {700, events, 2097}, {5000, events, events}, {6000, events, events}} {
		records = 0
		if err := s.Tidy(step.horizon, func(string) (uint64, error) { return step.sent, nil }); err != nil {
			t.Fatal(err)
		}
		if trimmed, _ := s.Extent(stream); trimmed != step.want || records > 20 {
			t.Errorf("%+v: %d events are trimmed, and %d records were touched", step, trimmed, records)
		}
	}
}
