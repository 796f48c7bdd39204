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
	// keepFor is how long an unused snapshot is kept for its applicant.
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

// offerCache holds a donor's snapshots.
type offerCache struct {
	opts  *DonorOptions
	asked chan struct{}

	mu       sync.Mutex
	byMember map[member.Member]*offer
}

// offerTo returns the same snapshot for as long as it is kept, or else why there is none yet.
func (c *offerCache) offerTo(ctx context.Context, m member.Member) (_ *offer, waiting string, err error) {
	o := c.reserve(m)
	if o == nil {
		return nil, fmt.Sprintf("%s is giving snapshots to %d other regions, which is its limit", c.opts.Self.Region, maxOffers), nil
	}
	select {
	case <-o.taken:
	case <-c.opts.Clock.After(readyWithin):
		return nil, c.opts.Self.Region + " is taking a snapshot", nil
	case <-ctx.Done():
		return nil, "", ctx.Err()
	}
	if o.err != nil {
		return nil, "", errors.Join(o.err, c.drop(func(_ member.Member, other *offer) bool { return other == o }))
	}
	return o, "", nil
}

func (c *offerCache) reserve(m member.Member) *offer {
	c.mu.Lock()
	defer c.mu.Unlock()
	o := c.byMember[m]
	if o == nil {
		if len(c.byMember) == maxOffers {
			return nil
		}
		o = &offer{id: c.opts.Random(), to: m, taken: make(chan struct{})}
		c.byMember[m] = o
		select {
		case c.asked <- struct{}{}:
		default:
		}
	}
	o.usedAt = c.opts.Clock.Elapsed()
	return o
}

// borrow keeps an offer's snapshot until release. It returns nil if there is no such one.
func (c *offerCache) borrow(id uint64) (_ *offer, release func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, o := range c.byMember {
		if o.id == id && o.snapshot != nil {
			o.readers++
			return o, func() {
				c.mu.Lock()
				defer c.mu.Unlock()
				o.readers--
				o.usedAt = c.opts.Clock.Elapsed()
			}
		}
	}
	return nil, nil
}

func (c *offerCache) run(ctx context.Context) error {
	for {
		select {
		case <-c.asked:
		case <-c.opts.Clock.After(sweepEvery):
		case <-ctx.Done():
			return nil
		}
		for o := c.untaken(); o != nil; o = c.untaken() {
			snapshot, err := c.opts.Snapshot()
			c.mu.Lock()
			o.snapshot, o.err, o.usedAt = snapshot, err, c.opts.Clock.Elapsed()
			if err != nil {
				o.snapshot = nil
			}
			c.mu.Unlock()
			close(o.taken)
		}
		if err := c.drop(c.unused); err != nil {
			return err
		}
	}
}

func (c *offerCache) unused(m member.Member, o *offer) bool {
	return o.readers == 0 && (!c.opts.Awaits(m) || c.opts.Clock.Elapsed()-o.usedAt > keepFor)
}

func (c *offerCache) untaken() *offer {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, o := range c.byMember {
		if o.snapshot == nil && o.err == nil {
			return o
		}
	}
	return nil
}

func (c *offerCache) drop(unwanted func(member.Member, *offer) bool) (err error) {
	var dropped []*datadir.Snapshot
	c.mu.Lock()
	for m, o := range c.byMember {
		if unwanted(m, o) {
			delete(c.byMember, m)
			if o.snapshot != nil {
				dropped = append(dropped, o.snapshot)
			}
		}
	}
	c.mu.Unlock()
	for _, snapshot := range dropped {
		err = errors.Join(err, snapshot.Close())
	}
	return err
}
