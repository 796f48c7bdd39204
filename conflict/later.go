package conflict

import "github.com/google/uuid"

// IsLater reports whether the write id joined the open conflict knowing of the writes that were in it.
// Such a write is a sibling only because no write decides a conflict.
func (r *Register) IsLater(id uuid.UUID) bool {
	i := indexOf(r.held, id)
	return i >= 0 && r.shape == open && r.held[i].followUp
}
