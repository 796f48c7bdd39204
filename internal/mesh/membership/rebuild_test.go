package membership

import (
	"slices"
	"testing"

	"replicator/internal/base/member"
	"replicator/internal/journal/batch"
)

func TestAFoldThatStartsAgainWaitsForNobodyWhoWasDropped(t *testing.T) {
	roster := Found([]string{"a", "b", "c", "d", "e"})
	a, b, c, d, e := roster.Members[0], roster.Members[1], roster.Members[2], roster.Members[3], roster.Members[4]
	lostE := Fence{Lost: member.Set{e}}
	for name, test := range map[string]struct {
		self   member.Member
		fences Fences
		want   member.Set
	}{
		"admitted later":                {member.Member{Region: "f", Epoch: 2}, nil, nil},
		"no removal":                    {a, nil, member.Set{a, b, c, d, e}},
		"a second removal under way":    {a, Fences{{a, Fence{Lost: member.Set{d, e}}}, {b, lostE}, {c, lostE}, {d, lostE}}, member.Set{a, b, c, d}},
		"a removal that c is not in":    {a, Fences{{a, lostE}, {b, lostE}, {d, lostE}}, member.Set{a, b, c, d, e}},
		"a cut that has yet to be made": {a, Fences{{a, lostE}, {b, lostE}, {c, lostE}, {d, Fence{Lost: member.Set{e}, Cuts: batch.Cuts{{Member: e, Seq: 3}}}}}, member.Set{a, b, c, d, e}},
	} {
		l := &Live{self: test.self}
		l.records.Store(&records{fences: test.fences})
		if got := l.AwaitedInRebuild(roster); !slices.Equal(got, test.want) {
			t.Errorf("%s: it waits for %v, want %v", name, got, test.want)
		}
	}
}
