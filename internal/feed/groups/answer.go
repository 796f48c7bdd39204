package groups

import (
	"cmp"
	"strings"
	"time"

	"replicator/internal/base/problem"
	"replicator/internal/base/tally"
	"replicator/internal/base/units"
	"replicator/internal/feed"
)

const (
	// MaxDelay bounds the delay of a nack.
	MaxDelay = 24 * time.Hour
	// maxReason is how many bytes of a nack's reason are kept.
	maxReason = 1 << 10

	reasonExpired = "its lease ran out"
	reasonNone    = "its worker gave no reason"
	reasonUnknown = "the reason was lost in a restart"
)

// Ack ends deliveries for good, and returns once that is on disk. Like Nack, Release and Extend, it
// returns the receipts that name no running lease, and changes nothing for those.
func (m *Manager) Ack(id ID, receipts []string) ([]string, error) {
	expired, err := m.answer(id, receipts, true, (*group).finish)
	if err == nil {
		m.tally.Add(tally.GroupAcknowledged, labelOf(id), uint64(len(receipts)-len(expired)))
	}
	return expired, err
}

// Nack gives deliveries back, to go out again after a delay. Each has used up a delivery,
// and after the last it becomes a dead letter with the reason.
func (m *Manager) Nack(id ID, receipts []string, delay time.Duration, reason string) (expired []string, _ error) {
	if err := checkDelay(delay); err != nil {
		return nil, err
	}
	reason = strings.Clone(strings.ToValidUTF8(reason[:min(len(reason), maxReason)], "\ufffd"))
	return m.answer(id, receipts, true, func(g *group, e *entry) { g.fail(e, cmp.Or(reason, reasonNone), delay) })
}

// Release is Nack for deliveries that were not tried. It uses none up.
func (m *Manager) Release(id ID, receipts []string, delay time.Duration) (expired []string, _ error) {
	if err := checkDelay(delay); err != nil {
		return nil, err
	}
	return m.answer(id, receipts, false, func(g *group, e *entry) {
		g.endLease(e)
		g.offer(e, delay)
	})
}

// Postpone is Release with no delay, and puts the events behind all that the group has read of other subjects.
func (m *Manager) Postpone(id ID, receipts []string) (expired []string, _ error) {
	return m.answer(id, receipts, false, func(g *group, e *entry) {
		g.endLease(e)
		g.numbers++
		e.number = g.numbers
		g.offer(e, 0)
	})
}

// Extend has leases run for the group's lease from now.
func (m *Manager) Extend(id ID, receipts []string) (expired []string, _ error) {
	return m.answer(id, receipts, false, func(g *group, e *entry) { g.timers.add(e, int64(m.opts.Clock.Elapsed()+g.Lease)) })
}

func checkDelay(delay time.Duration) error {
	if delay < 0 || delay > MaxDelay {
		return problem.New(problem.Invalid, "`delay` must be from 0s to %s", units.FormatDuration(MaxDelay))
	}
	return nil
}

// answer calls apply for each leased entry that a receipt names, once that is out of the timers.
func (m *Manager) answer(id ID, receipts []string, durable bool, apply func(*group, *entry)) (expired []string, _ error) {
	if len(receipts) > feed.MaxLimit {
		return nil, problem.New(problem.Invalid, "the call has %d receipts; send at most %d at a time", len(receipts), feed.MaxLimit)
	}
	g, err := m.open(id)
	if err != nil {
		return nil, err
	}
	defer g.mu.Unlock()
	g.expire()
	expired = []string{}
	for _, receipt := range receipts {
		e := g.leases[parseReceipt(receipt)]
		if e == nil {
			expired = append(expired, receipt)
			continue
		}
		g.timers.remove(e)
		apply(g, e)
	}
	g.changed.Fire()
	// A call that is sent again, after its record was refused, has only expired receipts, and must still wait.
	if durable && (len(expired) < len(receipts) || g.owed > g.saved) {
		g.owed = g.changes
		err = g.save()
	}
	return expired, err
}

func (q *queue) endLease(e *entry) {
	delete(q.leases, e.receipt)
	e.receipt = 0
}

// fail counts a failed delivery of an entry that is in no heap.
func (g *group) fail(e *entry, reason string, delay time.Duration) {
	g.endLease(e)
	e.reason = reason
	e.Failures++
	g.touch(e)
	g.offer(e, delay)
}

// expire ends the leases and the delays whose time has come.
//
// A worker that dies on one event lets the leases of all its others run out too. So that those do not
// share its fate, an event goes out alone from its second such failure on, and for its last delivery.
// A random delay keeps the same ones apart, if a worker goes on receiving while it has one that is alone.
func (g *group) expire() {
	now := int64(g.m.opts.Clock.Elapsed())
	for g.timers.Len() > 0 && g.timers[0].key <= now {
		e := g.timers[0]
		g.timers.remove(e)
		if e.state == delayed {
			g.offer(e, 0)
			continue
		}
		var delay time.Duration
		if e.Failures > 0 {
			delay = time.Duration(g.m.opts.Random() % uint64(g.Lease/2))
		}
		e.alone = e.Failures > 0 || e.Failures+2 == g.MaxDeliveries
		g.fail(e, reasonExpired, delay)
	}
}
