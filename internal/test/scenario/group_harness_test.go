package scenario

import (
	"encoding/json"
	"slices"
	"time"

	"replicator/client"
)

// crew calls one region's group as its workers do.
type crew struct {
	users
	client.GroupRef
}

// group names a group, and does not make it.
func (u users) group(region, stream, name string) crew {
	return crew{u, client.GroupRef{Stream: stream, Name: name, Region: region}}
}

func (c crew) server() *client.Client { return c.clients[c.Region] }

// set gives a lease that no test outlasts, unless the settings have one.
func (c crew) set(s client.GroupSettings) crew {
	c.t.Helper()
	if s.Lease == "" {
		s.Lease = "1h"
	}
	_, err := c.server().SetGroup(c.t.Context(), c.GroupRef, s)
	must(c.t, err)
	return c
}

func (c crew) describe() client.Group {
	c.t.Helper()
	g, err := c.server().Group(c.t.Context(), c.GroupRef)
	must(c.t, err)
	return g
}

// leases is what a worker has received.
type leases []client.Delivery

func (l leases) ids() (ids []string) {
	for _, d := range l {
		ids = append(ids, fields(d.Event, "id"))
	}
	return ids
}

// receipts returns those of the named events, or of all.
func (l leases) receipts(ids ...string) (receipts []string) {
	for _, d := range l {
		if len(ids) == 0 || slices.Contains(ids, fields(d.Event, "id")) {
			receipts = append(receipts, d.Receipt)
		}
	}
	return receipts
}

func (c crew) receive(limit int) leases {
	c.t.Helper()
	got, err := c.server().Receive(c.t.Context(), c.GroupRef, limit, 0)
	must(c.t, err)
	return got
}

// takes requires that exactly these events are ready now, in this order.
func (c crew) takes(ids ...string) leases {
	c.t.Helper()
	got := c.receive(10_000)
	wantIDs(c.t, "group "+c.Name+" in "+c.Region, got.ids(), ids...)
	return got
}

// gets waits for so many events, and leaves them leased.
func (c crew) gets(n int) (all leases) {
	c.t.Helper()
	c.eventually(func() error {
		all = append(all, c.receive(10_000)...)
		return unless(len(all) >= n, "group %s in %s has delivered %q, want %d", c.Name, c.Region, all.ids(), n)
	})
	return all
}

// finishes acknowledges events until it has had so many, and requires that no more are ready.
func (c crew) finishes(n int) (ids []string) {
	c.t.Helper()
	for len(ids) < n {
		got := c.gets(1)
		c.ack(got.receipts())
		ids = append(ids, got.ids()...)
	}
	c.takes()
	return ids
}

func (c crew) ack(receipts []string) {
	c.t.Helper()
	c.running(c.server().Ack(c.t.Context(), c.GroupRef, receipts...))
}

func (c crew) nack(receipts []string, delay time.Duration, reason string) {
	c.t.Helper()
	c.running(c.server().Nack(c.t.Context(), c.GroupRef, delay, reason, receipts...))
}

func (c crew) running(expired []string, err error) {
	c.t.Helper()
	must(c.t, err)
	wantIDs(c.t, "expired receipts", expired)
}

// letters waits until the group lists so many dead letters, which it reads in several pages.
func (c crew) letters(n int) (all []client.DeadLetter) {
	c.t.Helper()
	c.eventually(func() error {
		all = nil
		for next, more := "", true; more; more = next != "" {
			page, err := c.server().DeadLetters(c.t.Context(), c.GroupRef, next, max(2, n/4))
			must(c.t, err)
			all, next = append(all, page.DeadLetters...), page.Next
		}
		return unless(len(all) == n, "group %s in %s lists %d dead letters, want %d", c.Name, c.Region, len(all), n)
	})
	return all
}

// lettered returns events whose subject is the first letter of their id.
func lettered(ids ...string) (all []json.RawMessage) {
	for _, id := range ids {
		all = append(all, eventWith(id, "subject", id[:1]))
	}
	return all
}
