package scenario

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/node/localmesh/meshtest"
)

// race sends conditional writes to one key at once, and returns the ids of those that were stored.
func (u users) race(region, key string, ids []string, condition client.PublishOption) (stored []string) {
	u.t.Helper()
	errs := make([]error, len(ids))
	var writers sync.WaitGroup
	for i, id := range ids {
		writers.Go(func() {
			_, errs[i] = u.clients[region].Publish(u.t.Context(), "orders", keyedWrite(id, "changed", key, ""), condition)
		})
	}
	writers.Wait()
	for i, err := range errs {
		if err == nil {
			stored = append(stored, ids[i])
		} else {
			wantRefusal(u.t, err, 412)
		}
	}
	return stored
}

func TestOneWriterWinsEachTag(t *testing.T) {
	const rounds, writers = 10, 16
	m := start(t, "a b")
	m.apply(lastWriterWins)
	condition := client.WithIfAbsent()
	var winners []string
	for round := range rounds {
		if round == rounds/2 {
			m.Partition("a", "b")
		}
		stored := m.race("a", "k", numbered(fmt.Sprint("round", round), writers), condition)
		key := m.key("a", "k")
		wantIDs(t, fmt.Sprint("stored in round ", round), stored, fields(key.Event, "id"))
		wantReceipt(t, m.publish("a", "orders", keyedWrite(stored[0], "changed", "k", ""), condition), 0, 1)
		winners, condition = append(winners, stored...), client.WithIfMatch(key.ETag)
	}
	m.Heal()
	m.converge(rounds)
	wantIDs(t, "in b", m.ids("b", "orders", client.Query{}), winners...)
	// Settling leaves a tag as it was, and a tag is good in any region.
	wantReceipt(t, m.publish("b", "orders", keyedWrite("in b", "changed", "k", ""), condition), 1, 0)
}

func TestWritersWhoseConditionsAllHoldAreAllStored(t *testing.T) {
	m := start(t, "a")
	m.apply(lastWriterWins)
	ids := numbered("w", 32)
	wantIDs(t, "stored while the key is absent", m.race("a", "k", ids, client.WithIfMatch("*")))
	m.publish("a", "orders", keyedWrite("first", "placed", "k", ""))
	wantIDs(t, "stored while the key exists", m.race("a", "k", ids, client.WithIfMatch("*")), ids...)
	m.converge(1 + len(ids))
}

func TestASettledReadWaitsForTheWriteThatOverturns(t *testing.T) {
	m := start(t, "a b")
	m.apply(cancelWins)
	m.settle(m.publish("a", "orders", keyedWrite("calm", "placed", "other", "")).Cursor)
	m.Partition("a", "b")
	m.publish("b", "orders", keyedWrite("cancel", "cancelled", "k", ""))
	m.publish("a", "orders", keyedWrite("change", "changed", "k", ""))
	read := func(key string, timeout time.Duration) (client.Key, error) {
		return m.clients["a"].Key(t.Context(), "orders", key, client.KeyQuery{Settled: true, Timeout: timeout})
	}
	var waited client.Key
	done := make(chan error, 1)
	go func() {
		var err error
		waited, err = read("k", meshtest.Patience)
		done <- err
	}()

	const brief = 50 * time.Millisecond
	_, err := read("k", brief)
	wantRefusal(t, err, 504, "unsettled", "waits for b")
	_, err = read("other", brief)
	must(t, err)
	for _, absent := range []string{"never written", "zero\x00byte"} {
		_, err = read(absent, brief)
		wantRefusal(t, err, 404)
	}
	m.Heal()
	must(t, <-done)
	must(t, unless(waited.Settled && fields(waited.Event, "id") == "cancel", "got %s", waited.Event))
}

func TestPagesOfKeysMergeSettledUnsettledAndDeleted(t *testing.T) {
	m := start(t, "a b")
	m.apply(lastWriterWins)
	write := func(id, kind string, keys ...string) (cursor string) {
		for _, key := range keys {
			cursor = m.publish("a", "orders", keyedWrite(id+key, kind, key, "")).Cursor
		}
		return cursor
	}
	write("old-", "placed", "a", "b", "b/1", "c", "d", "e", "é")
	m.settle(write("gone-", "deleted", "c", "d"))
	m.Partition("a", "b")
	write("new-", "placed", "0", "b", "b/0", "d", "f")
	last := write("gone-", "deleted", "a", "f", "é")

	check := func(region string, settled bool) {
		t.Helper()
		fresh := func(key string) string { return fmt.Sprint(key, " new-", key, " ", settled) }
		want := []string{fresh("0"), fresh("b"), fresh("b/0"), "b/1 old-b/1 true", fresh("d"), "e old-e true"}
		for _, limit := range []int{1, 2, 5, 6, 0} {
			wantIDs(t, fmt.Sprint("pages of ", limit), m.keys(region, client.KeysQuery{Limit: limit}), want...)
			wantIDs(t, fmt.Sprint("b/ in pages of ", limit), m.keys(region, client.KeysQuery{Limit: limit, Prefix: "b/"}), want[2:4]...)
		}
	}
	check("a", false)
	m.Heal()
	m.settle(last)
	check("a", true)
	check("b", true)
}
