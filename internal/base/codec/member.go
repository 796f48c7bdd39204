package codec

import "replicator/internal/base/member"

// Member appends a member.
func (w *Writer) Member(m member.Member) {
	w.Text(m.Region)
	w.Uint(uint64(m.Epoch))
}

// Member reads a member.
func (r *Reader) Member() member.Member {
	return member.Member{Region: r.Name(), Epoch: uint16(r.Uint())}
}
