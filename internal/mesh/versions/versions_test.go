package versions_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"replicator/internal/base/member"
	"replicator/internal/mesh/versions"
	"replicator/internal/test/foldtest"
)

func TestASwitchNeedsEveryMemberAtItsPlace(t *testing.T) {
	a, b, rejoined := member.Member{Region: "a"}, member.Member{Region: "b"}, member.Member{Region: "b", Epoch: 2}
	one, two := versions.First(), versions.Level{Format: 2, Semantics: 2}
	both, to := member.Set{a, b}, versions.Record{Level: two, Switch: true}
	half := versions.Initial().Apply(versions.Record{Level: two}, a, both)
	ready := half.Apply(versions.Record{Level: two}, b, both)
	for name, c := range map[string]struct {
		state *versions.State
		want  versions.Level
	}{
		"announced only":    {ready, one},
		"one lags":          {half.Apply(to, a, both), one},
		"it was removed":    {half.Apply(to, a, both[:1]), two},
		"all are ready":     {ready.Apply(to, a, both), two},
		"downgraded before": {ready.Apply(versions.Record{Level: one}, b, both).Apply(to, a, both), one},
		"downgraded after":  {ready.Apply(to, a, both).Apply(versions.Record{Level: one}, b, both), two},
		"rejoined before":   {ready.Apply(to, a, member.Set{a, rejoined}), one},
		"switched back":     {ready.Apply(to, a, both).Apply(versions.Record{Level: one, Switch: true}, a, both), two},
	} {
		if c.state.InForce != c.want {
			t.Errorf("%s: %s in force; want %s", name, c.state.InForce, c.want)
		}
	}
}

func TestTheFoldKeepsAnnouncementsAndStopsAtANewerSwitch(t *testing.T) {
	newer := versions.Level{Format: versions.Supported().Format + 1, Semantics: versions.Supported().Semantics}
	h := foldtest.NewHistory(t, 2)
	h.Control(0, versions.Topic, versions.Record{Level: newer}.Encode())
	h.Control(0, versions.Topic, versions.Record{Level: newer, Switch: true}.Encode())
	h.Settle()
	r := foldtest.NewFirstReplica(t, h.Members)
	r.Take(h.Batches...)
	r.Drain()
	r.Checkpoint()
	r.Crash(rand.New(rand.NewPCG(1, 1)))
	if s := r.Fold.Progress().Versions; s.InForce != versions.First() || s.Of(member.Member{Region: "r0"}) != newer {
		t.Fatalf("after a restart the fold has %+v", s)
	}

	h.Control(1, versions.Topic, versions.Record{Level: newer}.Encode())
	at := h.Control(1, versions.Topic, versions.Record{Level: newer, Switch: true}.Encode())
	h.Settle()
	r.Take(h.Batches...)
	worked, err := r.Fold.Step()
	for worked {
		worked, err = r.Fold.Step()
	}
	if err == nil || !strings.Contains(err.Error(), newer.String()) || r.Fold.Progress().Heads.Has(at.Last()) {
		t.Errorf("the fold went on, or stopped with %v", err)
	}
}

func TestAMalformedRecordIsRefused(t *testing.T) {
	for record, want := range map[string]string{"\x03\x01\x01": "run a newer replicator", "\x01\x01": "read a record", "\x00\x01\x01": "read a record", "": "read a record"} {
		if _, err := versions.ReadRecord([]byte(record)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v", record, err)
		}
	}
}
