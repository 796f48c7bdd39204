package member

import (
	"slices"
	"strings"
)

// Set is sorted. Methods never change it, so it can be shared.
type Set []Member

// Has reports whether m is in the set.
func (s Set) Has(m Member) bool { return slices.Contains(s, m) }

// Named returns the member that has a region's name.
func (s Set) Named(region string) (Member, bool) {
	for _, m := range s {
		if m.Region == region {
			return m, true
		}
	}
	return Member{}, false
}

// Covers reports whether s has every member of other.
func (s Set) Covers(other Set) bool {
	return !slices.ContainsFunc(other, func(m Member) bool { return !s.Has(m) })
}

// Merge returns the union of the sets.
func (s Set) Merge(other Set) Set {
	if s.Covers(other) {
		return s
	}
	return slices.Compact(slices.SortedFunc(slices.Values(slices.Concat(s, other)), Member.Compare))
}

// Meet returns the intersection of the sets.
func (s Set) Meet(other Set) (both Set) {
	for _, m := range s {
		if other.Has(m) {
			both = append(both, m)
		}
	}
	return both
}

// Without returns the members that other lacks.
func (s Set) Without(other Set) Set {
	if !slices.ContainsFunc(s, other.Has) {
		return s
	}
	return slices.DeleteFunc(slices.Clone(s), other.Has)
}

// Regions returns the members' names.
func (s Set) Regions() []string {
	names := make([]string, len(s))
	for i, m := range s {
		names[i] = m.Region
	}
	return names
}

func (s Set) String() string { return strings.Join(s.Regions(), ", ") }
