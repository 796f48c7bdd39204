package membership

import (
	"slices"

	"replicator/internal/base/member"
	"replicator/internal/journal/batch"
)

// Fence is a member's promise to take no more batches of the lost members, except those
// that another survivor's batch depends on. So once a region holds every survivor's
// fence, it holds every batch of the lost members that any survivor ever will.
// A member's fences only grow, and none is taken back.
type Fence struct {
	Lost member.Set
	// Cuts has a cut for each lost member of which the survivors hold different histories.
	Cuts batch.Cuts
	Heir string
	// Forced lets others sign although the survivors are no majority.
	Forced bool
	// Author names the token that asked for the latest removal. It is stored in the fence's record, but not in the roster.
	Author string
}

// Covers reports whether f promises all that other does.
func (f Fence) Covers(other Fence) bool { return f.Lost.Covers(other.Lost) && f.Cuts.Cover(other.Cuts) }

// Signature is the latest fence of one member.
type Signature struct {
	By member.Member
	Fence
}

// Fences is sorted by signer. Methods never change it, so it can be shared.
type Fences []Signature

// Of returns a member's latest fence, or the zero Fence.
func (fs Fences) Of(m member.Member) Fence {
	for _, s := range fs {
		if s.By == m {
			return s.Fence
		}
	}
	return Fence{}
}

// With adds a member's next fence.
func (fs Fences) With(by member.Member, f Fence) Fences {
	i, found := slices.BinarySearchFunc(fs, by, func(s Signature, m member.Member) int { return s.By.Compare(m) })
	rest := fs[i:]
	if found {
		rest = rest[1:]
	}
	return slices.Concat(fs[:i], Fences{{by, f}}, rest)
}

// Unsigned returns the survivors whose fences do not name all the lost.
func (fs Fences) Unsigned(members, lost member.Set) member.Set {
	return slices.DeleteFunc(slices.Clone(members.Without(lost)), func(m member.Member) bool { return fs.Of(m).Lost.Covers(lost) })
}

// Excused returns the members that settling need not wait for, in a region that
// holds these fences: those that it and every other survivor have fenced.
// A removal that is under way does not hide an earlier one. Others may have added
// a member since that, and their next fences would then be out of this region's reach.
func (fs Fences) Excused(members member.Set, self member.Member) (excused member.Set) {
	own := fs.Of(self)
	for _, s := range fs {
		lost := members.Meet(own.Lost).Meet(s.Lost)
		if len(lost) > 0 && fs.agreed(members, lost, own.Cuts) {
			excused = excused.Merge(lost)
		}
	}
	return excused
}

// agreed reports whether every survivor has fenced the lost, with no cut of them
// beyond those made here. Without such a cut, a batch that is void could settle.
func (fs Fences) agreed(members, lost member.Set, made batch.Cuts) bool {
	unmade := func(c batch.Cut) bool { return lost.Has(c.Member) && !made.Cover(batch.Cuts{c}) }
	for _, m := range members.Without(lost) {
		theirs := fs.Of(m)
		if !theirs.Lost.Covers(lost) || slices.ContainsFunc(theirs.Cuts, unmade) {
			return false
		}
	}
	return true
}

// IsMajority reports whether more than half of the members survive.
func IsMajority(members, lost member.Set) bool { return 2*len(members.Without(lost)) > len(members) }

// Union returns what a member that has promised f should promise once it hears of
// another fence, and whether it may. Two groups can both succeed only by force,
// since every member keeps a majority outside all that it has fenced.
func (f Fence) Union(other Fence, members member.Set, self member.Member) (union Fence, ok bool) {
	if other.Lost.Has(self) {
		return f, false
	}
	union = Fence{f.Lost.Merge(other.Lost), f.Cuts.Merge(other.Cuts), f.Heir, f.Forced, f.Author}
	lost := members.Meet(union.Lost)
	if f.Lost.Covers(lost) {
		return union, true
	}
	// The heir of a removal that is under way may have begun to act.
	if _, survives := members.Without(lost).Named(f.Heir); !survives || len(members.Meet(f.Lost)) == 0 {
		union.Heir = other.Heir
	}
	union.Forced, union.Author = other.Forced && other.Lost.Covers(lost), other.Author
	if !union.Forced && !IsMajority(members, lost) {
		return f, false
	}
	return union, true
}

// ByTrust sorts the fences by how many others name their signer as lost, fewest first.
// A member that has not signed yet, and takes them in this order, sides with the larger group.
func (fs Fences) ByTrust() Fences {
	against := func(m member.Member) (n int) {
		for _, s := range fs {
			if s.Lost.Has(m) {
				n++
			}
		}
		return n
	}
	return slices.SortedStableFunc(slices.Values(fs), func(a, b Signature) int { return against(a.By) - against(b.By) })
}
