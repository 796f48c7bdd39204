package scenario

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"

	"replicator/client"
)

const (
	lastWriterWins = "streams: {orders: {conflicts: {policy: last-writer-wins}, delete_on: [deleted]}}\n"
	cancelWins     = "streams: {orders: {conflicts: {policy: type-priority, order: [cancelled], compensate: {changed: rejected}}}}\n"
)

// keyedWrite returns a request of one event. Its data is JSON, or empty for {}.
func keyedWrite(id, kind, key, data string) []json.RawMessage {
	return []json.RawMessage{fmt.Appendf(nil, `{"specversion":"1.0","id":%q,"source":"test","type":%q,"subject":%q,"data":%s}`, id, kind, key, cmp.Or(data, "{}"))}
}

// apply returns once a document is in force in every region, and computed.
func (u users) apply(document string) {
	u.t.Helper()
	var change client.RulesChange
	u.eventually(func() (err error) {
		change, err = u.clients[u.regions[0]].ApplyRules(u.t.Context(), []byte(document), client.ApplyOptions{})
		must(u.t, err)
		return unless(change.State != client.RulesPending, "the rules wait for %s", change.WaitingFor)
	})
	u.inForce(change.Version)
}

func (u users) inForce(version uint64) {
	u.t.Helper()
	for _, region := range u.regions {
		u.eventually(func() error {
			got := u.rules(region).Version
			return unless(got == version && len(u.status(region).Computing) == 0, "%s has version %d of the rules, want %d", region, got, version)
		})
	}
}

func (u users) rules(region string) client.Rules {
	u.t.Helper()
	rules, err := u.clients[region].Rules(u.t.Context())
	must(u.t, err)
	return rules
}

// settle waits until every region has settled what the cursors cover, and
// requires that their derived streams are then the same.
func (u users) settle(cursors ...string) {
	u.t.Helper()
	var first map[string]client.Digest
	for i, region := range u.regions {
		for _, cursor := range cursors {
			u.eventually(func() error {
				_, err := u.clients[region].Conflicts(u.t.Context(), client.ConflictsQuery{After: cursor, Limit: 1})
				return err
			})
		}
		digests, err := u.clients[region].Digests(u.t.Context())
		must(u.t, err)
		if i == 0 {
			first = digests
		} else if !maps.Equal(digests, first) {
			u.t.Fatalf("%s has the digests %v, but %s has %v", u.regions[0], first, region, digests)
		}
	}
}

func (u users) key(region, key string) client.Key {
	u.t.Helper()
	got, err := u.clients[region].Key(u.t.Context(), "orders", key, client.KeyQuery{})
	must(u.t, err)
	return got
}

// keys lists all pages, as "KEY ID SETTLED".
func (u users) keys(region string, q client.KeysQuery) (all []string) {
	u.t.Helper()
	for {
		page, err := u.clients[region].Keys(u.t.Context(), "orders", q)
		must(u.t, err)
		if q.Limit > 0 && len(page.Keys) > q.Limit {
			u.t.Fatalf("a page has %d keys, over its limit of %d", len(page.Keys), q.Limit)
		}
		for _, k := range page.Keys {
			all = append(all, fmt.Sprint(k.Key, " ", fields(k.Event, "id"), " ", k.Settled))
		}
		q.Page = page.Next
		if q.Page == "" {
			return all
		}
	}
}

func (u users) conflicts(region string, q client.ConflictsQuery) (all []client.Conflict) {
	u.t.Helper()
	for {
		page, err := u.clients[region].Conflicts(u.t.Context(), q)
		must(u.t, err)
		all, q.Page = append(all, page.Conflicts...), page.Next
		if q.Page == "" {
			return all
		}
	}
}

// raw reads to the end of a stream, and returns the events as they were delivered.
func (u users) raw(region, stream string, q client.Query) (all []json.RawMessage) {
	u.t.Helper()
	for {
		page, err := u.clients[region].Read(u.t.Context(), stream, q)
		must(u.t, err)
		if len(page.Events) == 0 {
			return all
		}
		all, q.Cursor = append(all, page.Events...), page.Cursor
	}
}

// clash has each key cancelled in one region and changed in another, which is
// cut off meanwhile. It returns the ids of the changes once all has settled.
func (m *mesh) clash(cancels, changes string, keys ...string) (losers []string) {
	m.t.Helper()
	m.Isolate(changes)
	var cancelled, changed []json.RawMessage
	for _, key := range keys {
		losers = append(losers, "change-"+key)
		cancelled = append(cancelled, keyedWrite("cancel-"+key, "cancelled", key, "")...)
		changed = append(changed, keyedWrite("change-"+key, "changed", key, "")...)
	}
	first, second := m.publish(cancels, "orders", cancelled), m.publish(changes, "orders", changed)
	m.Heal()
	m.settle(first.Cursor, second.Cursor)
	return losers
}
