package membership

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"replicator/internal/base/codec"
	"replicator/internal/base/member"
	"replicator/internal/journal/batch"
	"replicator/vclock"
)

func founders(names string) member.Set { return Found(strings.Fields(names)).Members }

func founder(name string) member.Member { return member.Member{Region: name} }

func fence(lost, heir string) Record { return Record{Fence: &Fence{Lost: founders(lost), Heir: heir}} }

func add(epoch uint16, region string) Record {
	return Record{Addition: &Addition{Epoch: epoch, Region: region, Addresses: []string{"127.0.0.1:1"}}}
}

type story struct {
	*Roster
	t  *testing.T
	at vclock.Stamp
}

// tell applies a record through its encoding, and stores and loads the roster.
func (s *story) tell(by string, rec Record, want string) {
	s.t.Helper()
	read, err := ReadRecord(rec.Encode())
	if err != nil {
		s.t.Fatal(err)
	}
	s.at += 10
	tenure, _ := s.Latest(by)
	s.Roster = s.Apply(read, tenure.Member, s.at)
	var w codec.Writer
	s.Write(&w)
	r := codec.NewReader(w)
	if loaded := ReadRoster(r); r.Close() != nil || !reflect.DeepEqual(loaded.Tenures, s.Tenures) || !slices.Equal(loaded.Members, s.Members) || len(loaded.Fences) != len(s.Fences) {
		s.t.Fatalf("stored %+v, and loaded %+v", s.Roster, loaded)
	}
	if got := s.Members.String(); got != want {
		s.t.Fatalf("the members are %s, want %s", got, want)
	}
}

func TestOfTwoAdditionsInOneEpochTheFirstWins(t *testing.T) {
	s := story{t: t, Roster: Found([]string{"a", "b"})}
	s.tell("a", add(0, "c"), "a, b, c")
	s.tell("b", add(0, "d"), "a, b, c")
	s.tell("b", add(1, "c"), "a, b, c")
	s.tell("c", add(1, "d"), "a, b, c, d")
}

func TestAMemberLeavesAtTheLastFenceAndItsHeirKeepsItsPast(t *testing.T) {
	s := story{t: t, Roster: Found([]string{"a", "b", "c"})}
	s.tell("c", fence("a", "b"), "a, b, c")
	s.tell("a", fence("c", "b"), "a, b, c")
	s.tell("b", fence("c", "b"), "a, b")
	s.tell("c", add(1, "x"), "a, b")
	s.tell("a", add(1, "c"), "a, b, c")
	s.tell("a", fence("c", "b"), "a, b, c")
	s.tell("b", fence("c", "b"), "a, b, c")
	if before, after := s.Owner(s.At("c", 49)), s.Owner(s.At("c", 50)); before != founder("b") || after != (member.Member{Region: "c", Epoch: 2}) {
		t.Errorf("what was at home in c belongs to %v before it came back and to %v after", before, after)
	}
	s.tell("a", fence("b c", "a"), "a, b, c")
	s.tell("c", fence("b", "a"), "a, c")
	if owner := s.Owner(founder("c")); owner != founder("a") {
		t.Errorf("the heir's heir is %v, want a", owner)
	}
}

func TestARegionIsExcusedOnlyWithEveryFenceAndCut(t *testing.T) {
	members, lost := founders("a b c"), Fence{Lost: founders("c")}
	cut := Fence{Lost: lost.Lost, Cuts: batch.Cuts{{Member: founder("c"), Seq: 7}}}
	for name, c := range map[string]struct {
		a, b Fence
		want string
	}{
		"one fence":          {lost, Fence{}, ""},
		"only the other's":   {Fence{}, lost, ""},
		"both":               {lost, lost, "c"},
		"a cut not yet made": {lost, cut, ""},
		"both cut":           {cut, cut, "c"},
	} {
		if got := Fences(nil).With(founder("a"), c.a).With(founder("b"), c.b).Excused(members, founder("a")).String(); got != c.want {
			t.Errorf("%s: %q is excused, want %q", name, got, c.want)
		}
	}
}

func TestARemovalUnderWayDoesNotHideAnEarlierOne(t *testing.T) {
	members := founders("a b c d e")
	fences := Fences(nil).With(founder("a"), Fence{Lost: founders("d e")})
	for _, name := range []string{"b", "c", "d"} {
		if got := fences.Excused(members, founder("a")); len(got) > 0 {
			t.Errorf("%s is excused before %s has signed", got, name)
		}
		fences = fences.With(founder(name), Fence{Lost: founders("e")})
	}
	if got := fences.Excused(members, founder("a")).String(); got != "e" {
		t.Errorf("%q is excused, want e", got)
	}
}

func TestWithoutForceNoTwoGroupsGoOnApart(t *testing.T) {
	completed := 0
	for seed := range uint64(3000) {
		rng := rand.New(rand.NewPCG(seed, 0))
		members := founders("a b c d e f g")[:2+rng.IntN(6)]
		pick := func() member.Member { return members[rng.IntN(len(members))] }
		var fences Fences
		var groups []member.Set
		for range 60 {
			self, other := pick(), pick()
			heard := fences.Of(other)
			if rng.IntN(8) == 0 {
				heard = Fence{Lost: member.Set{pick()}}
			} else if fences.Of(self).Lost.Has(other) {
				continue
			}
			joined, _ := fences.Of(self).Union(heard, members, self)
			fences = fences.With(self, joined)
			if lost := fences.Excused(members, self); len(lost) > 0 {
				groups = append(groups, members.Without(lost))
			}
		}
		for _, group := range groups {
			completed++
			if len(group.Meet(groups[0])) == 0 {
				t.Fatalf("seed %d: both %s and %s go on", seed, groups[0], group)
			}
		}
	}
	if completed == 0 {
		t.Error("no removal ever completed")
	}
}

func TestForceHoldsOnlyForTheRegionsThatItNames(t *testing.T) {
	members, forced := founders("a b c d"), Fence{Lost: founders("c d"), Forced: true}
	if _, ok := (Fence{}).Union(forced, members, founder("b")); !ok {
		t.Error("b refused a forced fence")
	}
	if _, ok := forced.Union(Fence{Lost: founders("a")}, members, founder("b")); ok {
		t.Error("b went on alone on the strength of an earlier force")
	}
}
