package groups

import (
	"context"
	"sync"
	"time"

	"replicator/internal/base/notify"
	"replicator/internal/base/tally"
	"replicator/internal/journal/consumers"
	"replicator/internal/mesh/membership"
	"replicator/vclock"
)

// saveEvery is how long a change may wait that nobody is waiting for, such as a cursor that has passed other types.
const saveEvery = time.Second

// group is one group at work. Its methods need its lock, unless they say otherwise.
type group struct {
	m  *Manager
	id ID
	// changed fires when an event may have become ready, or a record has been written.
	changed notify.Signal

	mu sync.Mutex
	consumers.Group
	queue
	log
	deleted bool
	// roster says whose home an event has. It changes only together with a takeover.
	roster *membership.Roster
	// unloaded has the entries that a record named, until their subjects have been read.
	unloaded []*entry
	// cached is the bytes of the entries' events that are in memory.
	cached int
	// trimmed is what had been trimmed when the entries were last held against that.
	trimmed vclock.Clock
}

func (m *Manager) newGroup(id ID, state consumers.Group, roster *membership.Roster) *group {
	g := &group{m: m, id: id, Group: state, roster: roster, queue: newQueue()}
	g.changeWhole()
	// Prometheus sees no increase in a series' first value.
	for _, kind := range []tally.Kind{tally.GroupDelivered, tally.GroupAcknowledged, tally.GroupDeadLetters} {
		m.tally.Add(kind, labelOf(id), 0)
	}
	return g
}

// labelOf names a group in alarms and metrics.
func labelOf(id ID) string { return id.Stream + "/" + id.Name }

// tend ends leases, drops what has been trimmed, reads past what the group does not select, and
// records all that. It takes the lock.
func (g *group) tend(ctx context.Context) (more bool, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.deleted {
		return false, nil
	}
	g.expire()
	if err := g.dropTrimmed(); err != nil {
		return false, err
	}
	if g.ready.Len() == 0 {
		more, err = g.read(ctx)
	}
	due := g.whole || len(g.dying) > 0 || g.m.opts.Clock.Elapsed()-g.savedAt >= saveEvery
	if err == nil && due {
		err = g.save()
	}
	return more || len(g.dying) > 0 && !g.lettersRefused, err
}

// await gives up the lock until changed fires, or one of the other channels is ready. They may be nil.
func (g *group) await(ctx context.Context, grown <-chan struct{}, timer <-chan time.Time) error {
	changed, opts := g.changed.Next(), g.m.opts
	g.mu.Unlock()
	defer g.mu.Lock()
	if opts.Yield != nil {
		opts.Yield()
	} else {
		select {
		case <-changed:
		case <-grown:
		case <-timer:
		case <-ctx.Done():
		case <-opts.Life.Done():
		}
	}
	if err := opts.Running(); err != nil {
		return err
	}
	return ctx.Err()
}
