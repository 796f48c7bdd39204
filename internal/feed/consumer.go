package feed

import (
	"cmp"

	"replicator/internal/journal/consumers"
)

// Consumer returns the cursor of a named consumer, or "", and how many consumers there are.
func (f *Feeds) Consumer(id consumers.ID) (cursor string, count int, err error) {
	if err := cmp.Or(CheckName("stream", id.Stream), CheckName("consumer", id.Name)); err != nil {
		return "", 0, err
	}
	cursor, count, err = f.Consumers.Get(id)
	return cursor, count, f.StopIfDamaged(err)
}
