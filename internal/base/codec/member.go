package codec

import (
	"slices"

	"replicator/internal/base/member"
)

// Member appends a member.
func (w *Writer) Member(m member.Member) {
	w.Text(m.Region)
	w.Uint(uint64(m.Epoch))
}

// Member reads a member.
func (r *Reader) Member() member.Member {
	return member.Member{Region: r.Name(), Epoch: uint16(r.Uint())}
}

// Members appends a set of members.
func (w *Writer) Members(s member.Set) {
	w.Len(len(s))
	for _, m := range s {
		w.Member(m)
	}
}

// Members reads a set of members.
func (r *Reader) Members() (s member.Set) {
	for range r.Len() {
		s = append(s, r.Member())
	}
	slices.SortFunc(s, member.Member.Compare)
	return slices.Compact(s)
}
