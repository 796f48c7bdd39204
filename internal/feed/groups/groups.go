// Package groups shares a stream among the workers of one region. The node that leads reads each
// group's stream once, and leases its events, at most one of a subject at a time and in order.
//
// What outlasts that node is in the journal (see journal/consumers): the cursor up to which the group has
// read, the events before it that have not been acknowledged, and the dead letters. Leases are only in memory.
//
// An event is read in read.go, waits in queue.go, goes out in receive.go, comes back in answer.go,
// and is recorded in save.go.
package groups

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/base/member"
	"replicator/internal/base/notify"
	"replicator/internal/base/problem"
	"replicator/internal/base/tally"
	"replicator/internal/feed"
	"replicator/internal/journal/consumers"
	"replicator/internal/mesh/membership"
)

// Max bounds the groups that can be made in one region.
const Max = 256

const (
	// stepEvery is how often the groups are looked at when nobody calls.
	stepEvery = 250 * time.Millisecond
	// noticeFor is how long an alarm about lost or dead events stays.
	noticeFor = time.Hour
)

// WebhookPrefix begins the name of a webhook's group. The name is the same in every region, so an heir's group takes over.
const WebhookPrefix = "webhook."

// ID names a group of this region.
type ID = consumers.ID

// Options is what a Manager works with.
type Options struct {
	*feed.Feeds
	Alarms *alarm.Board
	Random func() uint64
	// Writable refuses in a region that has been removed.
	Writable func() error
}

// Manager runs a region's groups, on the node that leads. It is safe for concurrent use.
type Manager struct {
	opts  Options
	self  member.Member
	tally *tally.Tally
	// cached is the bytes of events that all groups have in memory.
	cached atomic.Int64
	// wake tells Run that there is work.
	wake notify.Signal
	// steppedAt is on the monotonic clock.
	steppedAt time.Duration

	mu sync.Mutex
	// groups is nil until they are loaded. They have taken over all that roster leaves to this region.
	groups map[ID]*group
	roster *membership.Roster
}

// New returns a manager. It reads nothing until the node leads.
func New(opts Options) *Manager { return &Manager{opts: opts, self: member.Of(opts.Self)} }

// CountInto has the deliveries counted from now on. It comes before any call.
func (m *Manager) CountInto(t *tally.Tally) { m.tally = t }

// lock takes the manager's lock, with the groups loaded and all inheritances taken over.
func (m *Manager) lock() error {
	if err := cmp.Or(m.opts.Running(), m.opts.Writable()); err != nil {
		return err
	}
	if m.opts.Follows != nil && m.opts.Follows() {
		return problem.New(problem.Unavailable, "this node does not lead %s, and only the leader runs groups; try again", m.self.Region)
	}
	m.mu.Lock()
	roster := m.opts.ExpectedRoster()
	if m.roster != nil && m.roster.Epoch == roster.Epoch {
		return nil
	}
	if err := m.load(roster); err != nil {
		m.mu.Unlock()
		return m.opts.StopIfDamaged(err)
	}
	return nil
}

// open returns a group with its lock held.
func (m *Manager) open(id ID) (*group, error) {
	if err := checkID(id); err != nil {
		return nil, err
	}
	if err := m.lock(); err != nil {
		return nil, err
	}
	g := m.groups[id]
	m.mu.Unlock()
	if g == nil {
		return nil, m.notFound(id)
	}
	g.mu.Lock()
	if g.deleted {
		g.mu.Unlock()
		return nil, m.notFound(id)
	}
	return g, nil
}

func (m *Manager) notFound(id ID) error {
	return problem.New(problem.NotFound, "stream %s has no group %s in %s; a PUT makes it, and `replicator consumers` lists those of every region", id.Stream, id.Name, m.self.Region)
}

func checkID(id ID) error {
	return cmp.Or(feed.CheckName("stream", id.Stream), feed.CheckName("group", id.Name))
}

// List names the region's groups.
func (m *Manager) List() (ids []ID, _ error) {
	if err := m.lock(); err != nil {
		return nil, err
	}
	defer m.mu.Unlock()
	for _, g := range m.sorted() {
		ids = append(ids, g.id)
	}
	return ids, nil
}

// sorted needs the lock.
func (m *Manager) sorted() []*group {
	return slices.SortedFunc(maps.Values(m.groups), func(a, b *group) int {
		return cmp.Or(strings.Compare(a.id.Stream, b.id.Stream), strings.Compare(a.id.Name, b.id.Name))
	})
}

// Run does what no call may come for, until ctx ends.
func (m *Manager) Run(ctx context.Context) error {
	for ctx.Err() == nil {
		woken := m.wake.Next()
		more, err := m.tend(ctx)
		if err != nil {
			return err
		}
		if !more {
			select {
			case <-woken:
			case <-m.opts.Clock.After(stepEvery):
			case <-ctx.Done():
			}
		}
	}
	return nil
}

// Step is Run for a region that is stepped.
func (m *Manager) Step(ctx context.Context) (worked bool, err error) {
	if m.opts.Clock.Elapsed()-m.steppedAt < stepEvery {
		return false, nil
	}
	worked, err = m.tend(ctx)
	if !worked {
		m.steppedAt = m.opts.Clock.Elapsed()
	}
	return worked, err
}

// tend gives each group a turn, and reports whether any has more to do. A refusal, as from a full disk,
// leaves the work for a later turn.
func (m *Manager) tend(ctx context.Context) (more bool, _ error) {
	if err := m.lock(); err != nil {
		return false, unlessRefusal(err)
	}
	all := m.sorted()
	m.mu.Unlock()
	for _, g := range all {
		busy, err := g.tend(ctx)
		if unlessRefusal(err) != nil {
			return false, err
		}
		more = more || busy && err == nil
	}
	return more, nil
}

func unlessRefusal(err error) error {
	if problem.KindOf(err) != problem.Internal {
		return nil
	}
	return err
}
