package journal

import (
	"hash/maphash"

	"replicator/internal/base/notify"
	"replicator/internal/journal/batch"
)

// changes wakes only the readers that a commit concerns. Names share a fixed number of
// signals, so that readers cannot make it grow; sharing costs no more than a needless look.
type changes struct {
	all              notify.Signal
	origins, streams signals
}

type signals [64]notify.Signal

var signalSeed = maphash.MakeSeed()

func (s *signals) of(name string) *notify.Signal {
	return &s[maphash.String(signalSeed, name)%uint64(len(s))]
}

func (c *changes) fire(batches []*batch.Batch) {
	c.all.Fire()
	for _, b := range batches {
		c.origins.of(b.Origin.Region).Fire()
		if b.Kind != batch.Tick {
			c.streams.of(b.Stream).Fire()
		}
	}
}

func (c *changes) fireAll() {
	c.all.Fire()
	for i := range c.origins {
		c.origins[i].Fire()
		c.streams[i].Fire()
	}
}

// Changed returns a channel that the next Append closes.
func (j *Journal) Changed() <-chan struct{} { return j.changes.all.Next() }

// ChangedFor returns a channel that is closed by the next Append of a batch that q
// selects, or earlier.
func (j *Journal) ChangedFor(q Query) <-chan struct{} {
	switch {
	case q.Stream != "":
		return j.changes.streams.of(q.Stream).Next()
	case q.Origin.Region != "":
		return j.changes.origins.of(q.Origin.Region).Next()
	}
	return j.Changed()
}
