package journal

import (
	"errors"

	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// Event returns the event at a place, or nil if the journal does not have it. It unpacks the whole batch.
func (j *Journal) Event(at vclock.Place) ([]byte, error) {
	b, err := j.Find(at.Dot)
	if errors.Is(err, ErrTrimmed) {
		return nil, nil
	} else if b == nil || b.Stamp != at.Stamp {
		return nil, err
	}
	events, err := new(batch.Unpacker).Unpack(b)
	if err != nil {
		return nil, err
	}
	return events[at.Seq-b.First], nil
}
