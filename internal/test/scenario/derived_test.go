package scenario

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"replicator/client"
)

const compensations = "sys.compensations"

func TestADerivedCursorMovesBetweenRegionsAndEachEventHasOneHome(t *testing.T) {
	m := start(t, "a b c")
	m.apply(cancelWins)
	losers := map[string][]string{"b": m.clash("a", "b", numbered("x", 5)...), "c": m.clash("a", "c", numbered("y", 4)...)}

	var got []string
	q := client.Query{Limit: 2}
	for i := range 6 {
		page, err := m.clients[m.regions[i%3]].Read(t.Context(), compensations, q)
		must(t, err)
		got, q.Cursor = append(got, column(page.Events, "causationid")...), page.Cursor
	}
	wantIDs(t, "read in one region after another", got, slices.Concat(losers["b"], losers["c"])...)
	for _, region := range m.regions {
		home := m.raw(region, compensations, client.Query{Home: true, Limit: 3})
		wantIDs(t, "at home in "+region, column(home, "causationid"), losers[region]...)
	}
	for _, stream := range []string{"sys.conflicts", "orders"} {
		_, err := m.clients["a"].Read(t.Context(), stream, q)
		wantRefusal(t, err, 400, "another stream")
	}
	_, err := m.clients["a"].Publish(t.Context(), compensations, events("forged"))
	wantRefusal(t, err, 400, "derived")
}

func TestADerivedCursorBeforeTrimmedEventsIsGone(t *testing.T) {
	m := start(t, "a b")
	m.apply(cancelWins + "retention: 20s")
	m.clash("a", "b", "1", "2")
	_, unread := m.page("a", compensations, client.Query{Limit: 1})
	_, read := m.read("a", compensations, client.Query{})
	for _, region := range m.regions {
		m.hurry(m.trimmed(region, compensations))
	}
	later := m.clash("a", "b", "3")
	for _, region := range m.regions {
		_, err := m.clients[region].Read(t.Context(), compensations, client.Query{Cursor: unread})
		wantRefusal(t, err, 410, "trimmed")
		for _, cursor := range []string{read, ""} {
			wantIDs(t, "after trimming", column(m.raw(region, compensations, client.Query{Cursor: cursor}), "causationid"), later...)
		}
		wantIDs(t, "keys outlive retention", m.keys(region, client.KeysQuery{}), "1 cancel-1 true", "2 cancel-2 true", "3 cancel-3 true")
	}
}

func TestKeysAndDerivedStreamsSurviveCrashes(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { crashWithKeys(t, seed) })
	}
}

func crashWithKeys(t *testing.T, seed uint64) {
	d, rng, earlier := disks{}, rand.New(rand.NewPCG(seed, 0)), map[string][]byte{}
	m := start(t, "a b", d.tune)
	m.apply(cancelWins)
	var losers []string
	for round := range 4 {
		losers = append(losers, m.clash("b", "a", numbered(fmt.Sprint("k", round), 3)...)...)
		m.pass(2 * time.Second) // so that checkpoints fall between the crashes
		m.Partition("a", "b")
		unsettled := m.publish("a", "orders", keyedWrite(fmt.Sprint("tail-", round), "changed", "tail", ""))
		keys, tag := m.keys("a", client.KeysQuery{}), m.key("a", "tail").ETag

		d["a"] = d["a"].Crash(rng)
		_ = m.Stop("a") // it fails if it has touched the dead disk
		turnBack(t, rng, filepath.Join(m.DataDir("a"), "state.db"), earlier)
		must(t, m.Restart("a"))
		m.eventually(func() error {
			if _, err := m.clients["a"].Keys(t.Context(), "orders", client.KeysQuery{}); err != nil {
				return err
			}
			got := m.keys("a", client.KeysQuery{})
			return unless(slices.Equal(got, keys), "the keys are %q, and were %q", got, keys)
		})
		wantIDs(t, "the tag of an unsettled key", []string{m.key("a", "tail").ETag}, tag)

		m.Heal()
		m.settle(unsettled.Cursor)
		wantIDs(t, "keys", m.keys("a", client.KeysQuery{}), m.keys("b", client.KeysQuery{})...)
		wantIDs(t, "compensated", column(m.raw("a", compensations, client.Query{}), "causationid"), losers...)
		wantIDs(t, "conflicts", column(m.raw("a", "sys.conflicts", client.Query{}), "@this"), column(m.raw("b", "sys.conflicts", client.Query{}), "@this")...)
	}
}
