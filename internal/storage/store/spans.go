package store

import (
	"bytes"
	"slices"
	"sort"
)

// span is a deleted range of keys, [from, to).
type span struct {
	from, to []byte
	// before is set in a memory table: entries numbered below it are deleted.
	before uint32
}

// spans are sorted and disjoint.
type spans []span

// after returns the index of the first span that ends after key.
func (ss spans) after(key []byte) int {
	return sort.Search(len(ss), func(i int) bool { return bytes.Compare(ss[i].to, key) > 0 })
}

// covering returns the span that holds key, or nil.
func (ss spans) covering(key []byte) *span {
	if len(ss) == 0 {
		return nil
	}
	if i := ss.after(key); i < len(ss) && bytes.Compare(ss[i].from, key) <= 0 {
		return &ss[i]
	}
	return nil
}

// overlay lays s over ss in place, trimming the spans that it overlaps.
func (ss spans) overlay(s span) spans {
	i := ss.after(s.from)
	j := i
	for j < len(ss) && bytes.Compare(ss[j].from, s.to) < 0 {
		j++
	}
	pieces := make(spans, 0, 3)
	if i < j && bytes.Compare(ss[i].from, s.from) < 0 {
		pieces = append(pieces, span{ss[i].from, s.from, ss[i].before})
	}
	pieces = append(pieces, s)
	if i < j && bytes.Compare(ss[j-1].to, s.to) > 0 {
		pieces = append(pieces, span{s.to, ss[j-1].to, ss[j-1].before})
	}
	return slices.Replace(ss, i, j, pieces...)
}

// union returns the keys of a and b as the fewest spans.
func union(a, b spans) spans {
	all := slices.Concat(a, b)
	slices.SortFunc(all, func(x, y span) int { return bytes.Compare(x.from, y.from) })
	out := all[:0]
	for _, s := range all {
		if n := len(out) - 1; n < 0 || bytes.Compare(out[n].to, s.from) < 0 {
			out = append(out, span{from: s.from, to: s.to})
		} else if bytes.Compare(out[n].to, s.to) < 0 {
			out[n].to = s.to
		}
	}
	return out
}
