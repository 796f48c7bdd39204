package versions

import (
	"fmt"

	"replicator/internal/journal"
	"replicator/internal/mesh/membership"
	"replicator/vclock"
)

// Expected returns the state, which is as of the folded clock, after the records
// that the journal holds besides. Its announcements are each member's latest. Its
// InForce is only likely, since settled order may yet put another record first.
func (s *State) Expected(j *journal.Journal, folded vclock.Clock, members membership.Set) (*State, error) {
	for r := j.NewReader(folded, journal.Query{Stream: Topic}); ; {
		b, err := r.Next()
		if b == nil {
			return s, err
		}
		rec, err := ReadRecord(b.Record())
		if err != nil {
			return s, fmt.Errorf("batch %d of %s: %w", b.First, b.Origin, err)
		}
		s = s.Apply(rec, b.Origin.Member(), members)
	}
}
