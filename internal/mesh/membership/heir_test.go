package membership

import (
	"testing"

	"replicator/internal/base/member"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/internal/storage/disk/memdisk"
)

func TestTheExpectedHeirIsTheOneThatSettles(t *testing.T) {
	j, err := journal.Open(journal.Options{FS: memdisk.New(1 << 20), Dir: "/j"})
	if err != nil {
		t.Fatal(err)
	}
	s := story{t: t, Roster: Found([]string{"a", "b", "c", "d", "e"})}
	unsettled := s.Roster
	live, err := Load(founder("a"), j, unsettled, nil)
	if err != nil {
		t.Fatal(err)
	}
	sign := func(by string, rec Record, want string) {
		t.Helper()
		s.tell(by, rec, want)
		draft := batch.Draft{Kind: batch.Control, Stream: Topic, Body: rec.Encode()}
		b, err := batch.Build(draft, batch.Author{Origin: founder(by).Origin(1), Held: j.Heads()}, s.at)
		if err == nil {
			err = j.Append([]*batch.Batch{b})
		}
		if err == nil {
			err = live.Follow([]*batch.Batch{b})
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, by := range []string{"a", "b", "c"} {
		sign(by, fence("e", "c"), "a, b, c, d, e")
	}
	sign("d", fence("e", "c"), "a, b, c, d")
	sign("a", fence("d e", "b"), "a, b, c, d")
	sign("b", fence("d e", "b"), "a, b, c, d")
	sign("c", fence("d e", "b"), "a, b, c")
	for _, r := range []*Roster{s.Roster, live.Expected(unsettled)} {
		if e, d := r.Owner(founder("e")), r.Owner(founder("d")); e != founder("c") || d != founder("b") {
			t.Errorf("the heirs of e and d are %v and %v, want c and b", e, d)
		}
	}
}

func TestARemovalUnderWayKeepsItsHeir(t *testing.T) {
	members, first := founders("a b c d e"), Fence{Lost: founders("e"), Heir: "c"}
	for name, c := range map[string]struct {
		members    member.Set
		lost, want string
	}{
		"under way":        {members, "d", "c"},
		"its heir is lost": {members, "c", "b"},
		"finished":         {members[:4], "d", "b"},
	} {
		if joined, _ := first.Union(Fence{Lost: founders(c.lost), Heir: "b"}, c.members, founder("a")); joined.Heir != c.want {
			t.Errorf("%s: the heir is %s, want %s", name, joined.Heir, c.want)
		}
	}
}

func TestACrossingAdditionDoesNotChangeTheHeir(t *testing.T) {
	s := story{t: t, Roster: Found([]string{"b", "c", "d"})}
	s.tell("b", add(0, "a"), "a, b, c, d")
	s.tell("b", fence("d", "c"), "a, b, c, d")
	s.tell("c", fence("d", "b"), "a, b, c, d")
	s.tell("a", fence("d", "b"), "a, b, c")
	if heir := s.Owner(member.Member{Region: "d"}); heir != founder("c") {
		t.Errorf("the heir is %v, want c", heir)
	}
	if names := s.Regions(); len(names) != 4 {
		t.Errorf("rules may name %v, want the removed region too", names)
	}
}
