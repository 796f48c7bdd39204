package versions

import (
	"fmt"

	"replicator/internal/base/member"
	"replicator/internal/journal"
	"replicator/vclock"
)

// Expected returns the state, which is as of the folded clock, after the records
// that the journal holds besides. Its announcements are each member's latest. Its
// InForce is only likely, since settled order may yet put another record first.
func (s *State) Expected(j *journal.Journal, folded vclock.Clock, members member.Set) (*State, error) {
	for r := j.NewReader(folded, journal.Query{Stream: Topic}); ; {
		b, err := r.Next()
		if b == nil {
			return s, err
		}
		rec, err := ReadRecord(b.Record())
		if err != nil {
			return s, fmt.Errorf("batch %d of %s: %w", b.First, b.Origin, err)
		}
		s = s.Apply(rec, member.Of(b.Origin), members)
	}
}
