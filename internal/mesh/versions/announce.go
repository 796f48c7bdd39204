package versions

import (
	"context"
	"time"

	"replicator/internal/base/clock"
	"replicator/internal/base/member"
)

// announceEvery is how long an announcement has to reach the journal before it is made again.
const announceEvery = 5 * time.Second

// Announcer keeps the journal saying what its region supports. It belongs to one goroutine.
type Announcer struct {
	Self member.Member
	// Supports returns what every node of the region supports. A node that does not answer
	// stands at what the region has announced.
	Supports func(announced Level) Level
	// Expected returns the versions once all that the journal holds has settled.
	Expected func() (*State, error)
	// Opened reports whether the region has written its first batch.
	Opened func() bool
	// Write queues a control record for the journal.
	Write func(topic string, record []byte) error
	Clock clock.Clock

	next time.Duration
	// announced is what the journal was last seen to say, or zero if that is not known.
	announced Level
}

// Opening returns the record that must be the region's first, or nil if it has nothing to announce.
// It may be called from any goroutine.
func (a *Announcer) Opening() (topic string, record []byte) {
	if level := a.Supports(First()); level != First() {
		record = Record{Level: level}.Encode()
	}
	return Topic, record
}

// Step writes what the region supports, if the journal says otherwise.
func (a *Announcer) Step() (worked bool, err error) {
	now := a.Clock.Elapsed()
	if now < a.next || a.upToDate() || !a.Opened() {
		return false, nil
	}
	expected, err := a.Expected()
	if err != nil {
		return false, err
	}
	a.announced = expected.Of(a.Self)
	level := a.Supports(a.announced)
	if level == a.announced {
		return false, nil
	}
	a.announced, a.next = Level{}, now+announceEvery
	// A refused record is written again after announceEvery.
	refusal := a.Write(Topic, Record{Level: level}.Encode())
	return refusal == nil, nil
}

func (a *Announcer) upToDate() bool {
	return a.announced != (Level{}) && a.Supports(a.announced) == a.announced
}

// Run steps until ctx ends. With once set it returns as soon as the journal is right, which
// suits a region of one node: in a cluster, the other nodes' programs can change.
func (a *Announcer) Run(ctx context.Context, once bool) error {
	for {
		if _, err := a.Step(); err != nil || once && a.upToDate() {
			return err
		}
		if err := clock.Sleep(ctx, a.Clock, time.Second); err != nil {
			return err
		}
	}
}
