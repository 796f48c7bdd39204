package workflow

import (
	"replicator/internal/workflow/tracks"
)

// bounded is false until the mesh has switched to format 2, since the first release must be able to open
// the store. There an instance holds all its data, and no checkpoint falls within a batch.
func (t *table) bounded() bool { return t.format >= 2 }

// asReleased makes a notice count as it did in the first release, until that switch: the first answer stands,
// every failure is tried again, and an abort counts only between the start and the end.
// It reports false if the notice is to leave no trace.
func (t *table) asReleased(in *instance, n *tracks.Notice) (kept bool) {
	if t.format >= 2 {
		return true
	}
	n.Final = false
	switch first := in.Answer(n.Answers); {
	case n.Ignored != "":
	case first != nil && first.Done != n.Done:
		n.Ignored = "it contradicts the first answer"
	case n.Aborts && in.Finished():
		n.Ignored = "the saga had finished"
	}
	return !n.Aborts || in.rule() != nil
}

// reportsAborts is false until that switch, since the first release stops at such a report.
func (t *table) reportsAborts() bool { return t.format >= 2 }
