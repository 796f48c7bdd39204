package admission

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"replicator/internal/base/member"
	"replicator/internal/datadir"
)

const (
	// maxOffers bounds the snapshots of a donor, each of which costs a copy of its bbolt files.
	maxOffers = 2
	// keepFor is how long one waits for its applicant to come back.
	keepFor    = 10 * time.Minute
	sweepEvery = time.Second
	// readyWithin is how long an application waits for a snapshot to be taken.
	readyWithin = time.Second
)

// offer is the snapshot for one member. Its snapshot or err is set before taken is closed.
type offer struct {
	id       uint64
	to       member.Member
	taken    chan struct{}
	snapshot *datadir.Snapshot
	err      error
	readers  int
	usedAt   time.Duration
}

// shelf holds a donor's snapshots.
type shelf struct {
	opts  *DonorOptions
	asked chan struct{}

	mu     sync.Mutex
	offers map[member.Member]*offer
}

// offerTo returns the same snapshot for as long as it is kept, or else why there is none yet.
func (s *shelf) offerTo(ctx context.Context, m member.Member) (_ *offer, waiting string, err error) {
	o := s.reserve(m)
	if o == nil {
		return nil, fmt.Sprintf("%s is giving snapshots to %d other regions, which is its limit", s.opts.Self.Region, maxOffers), nil
	}
	select {
	case <-o.taken:
	case <-s.opts.Clock.After(readyWithin):
		return nil, s.opts.Self.Region + " is taking a snapshot", nil
	case <-ctx.Done():
		return nil, "", ctx.Err()
	}
	if o.err != nil {
		return nil, "", errors.Join(o.err, s.drop(func(_ member.Member, other *offer) bool { return other == o }))
	}
	return o, "", nil
}

func (s *shelf) reserve(m member.Member) *offer {
	s.mu.Lock()
	defer s.mu.Unlock()
	o := s.offers[m]
	if o == nil {
		if len(s.offers) == maxOffers {
			return nil
		}
		o = &offer{id: s.opts.Random(), to: m, taken: make(chan struct{})}
		s.offers[m] = o
		select {
		case s.asked <- struct{}{}:
		default:
		}
	}
	o.usedAt = s.opts.Clock.Elapsed()
	return o
}

// borrow keeps an offer's snapshot until release. It returns nil if there is no such one.
func (s *shelf) borrow(id uint64) (_ *offer, release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range s.offers {
		if o.id == id && o.snapshot != nil {
			o.readers++
			return o, func() {
				s.mu.Lock()
				defer s.mu.Unlock()
				o.readers, o.usedAt = o.readers-1, s.opts.Clock.Elapsed()
			}
		}
	}
	return nil, nil
}

func (s *shelf) run(ctx context.Context) error {
	for {
		select {
		case <-s.asked:
		case <-s.opts.Clock.After(sweepEvery):
		case <-ctx.Done():
			return nil
		}
		for o := s.untaken(); o != nil; o = s.untaken() {
			snapshot, err := s.opts.Snapshot()
			s.mu.Lock()
			o.snapshot, o.err, o.usedAt = snapshot, err, s.opts.Clock.Elapsed()
			if err != nil {
				o.snapshot = nil
			}
			s.mu.Unlock()
			close(o.taken)
		}
		if err := s.drop(func(m member.Member, o *offer) bool {
			return o.readers == 0 && (!s.opts.Awaits(m) || s.opts.Clock.Elapsed()-o.usedAt > keepFor)
		}); err != nil {
			return err
		}
	}
}

func (s *shelf) untaken() *offer {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range s.offers {
		if o.snapshot == nil && o.err == nil {
			return o
		}
	}
	return nil
}

func (s *shelf) drop(unwanted func(member.Member, *offer) bool) (err error) {
	var dropped []*datadir.Snapshot
	s.mu.Lock()
	for m, o := range s.offers {
		if unwanted(m, o) {
			delete(s.offers, m)
			if o.snapshot != nil {
				dropped = append(dropped, o.snapshot)
			}
		}
	}
	s.mu.Unlock()
	for _, snapshot := range dropped {
		err = errors.Join(err, snapshot.Close())
	}
	return err
}
