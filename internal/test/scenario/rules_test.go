package scenario

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/node/localmesh/meshtest"
)

// propose applies rules in a region that cannot settle them.
func (u users) propose(region, document string) client.RulesChange {
	u.t.Helper()
	change, err := u.clients[region].ApplyRules(u.t.Context(), []byte(document), client.ApplyOptions{Timeout: 20 * time.Millisecond})
	must(u.t, err)
	if change.State != client.RulesPending {
		u.t.Fatalf("got %+v, want a pending change", change)
	}
	return change
}

func TestRulesWaitForAnAbsentRegionAndApplyOnce(t *testing.T) {
	m := start(t, "a b c")
	m.eventually(m.healthy)
	m.Isolate("c")
	m.eventually(func() error {
		change := m.propose("a", lastWriterWins)
		return unless(slices.Equal(change.WaitingFor, []string{"c"}), "the change waits for %q", change.WaitingFor)
	})
	m.propose("b", lastWriterWins)
	m.propose("c", lastWriterWins)
	wantReceipt(t, m.publish("a", "orders", events("no subject is needed yet")), 1, 0)
	m.inForce(0)

	m.Heal()
	m.converge(1)
	m.inForce(1)
	for _, region := range m.regions {
		change, err := m.clients[region].ApplyRules(t.Context(), m.rules("a").Document, client.ApplyOptions{})
		if err != nil || change.State != client.RulesUnchanged || change.Version != 1 || len(change.Changes) > 0 {
			t.Errorf("applying again in %s gave %+v, %v", region, change, err)
		}
		lost := m.ids(region, "sys.rejected", client.Query{Types: []string{"rules.rejected"}})
		wantIDs(t, "equal changes reported as lost in "+region, lost)
	}
	_, err := m.clients["b"].Publish(t.Context(), "orders", append(keyedWrite("good", "placed", "k", ""), events("bad")...))
	wantRefusal(t, err, 400, "event 2", "subject")
	wantIDs(t, "keys after a refusal", m.keys("b", client.KeysQuery{}))
}

func TestOfConcurrentRulesOneWinsAndTheOtherIsReported(t *testing.T) {
	m := start(t, "a b")
	m.eventually(m.healthy)
	m.Partition("a", "b")
	m.propose("a", lastWriterWins)
	m.clock.push(10 * time.Millisecond)
	lost := make(chan error, 1)
	go func() {
		_, err := m.clients["b"].ApplyRules(t.Context(), []byte(cancelWins), client.ApplyOptions{Timeout: meshtest.Patience})
		lost <- err
	}()
	m.eventually(m.journalHolds("b", "type-priority"))
	m.Heal()
	wantRefusal(t, <-lost, 409, "concurrent", "from a")

	m.settle(m.publish("b", "other", events("after both")).Cursor)
	for _, region := range m.regions {
		if rules := m.rules(region); rules.Version != 1 || !bytes.Contains(rules.Document, []byte("last-writer-wins")) {
			t.Errorf("%s has version %d: %s", region, rules.Version, rules.Document)
		}
		wantIDs(t, "rejected in "+region, column(m.raw(region, "sys.rejected", client.Query{}), "type", "homeregion"), "rules.rejected b")
	}
	change, err := m.clients["b"].ApplyRules(t.Context(), []byte(cancelWins), client.ApplyOptions{})
	must(t, errors.Join(err, unless(change.State == client.RulesApplied && change.Version == 2, "applying the loser again gave %+v", change)))
}

func TestAStreamKeyedLaterIsComputedFromItsHistory(t *testing.T) {
	m := start(t, "a b")
	m.publish("a", "orders", events("no subject"))
	m.publish("a", "orders", keyedWrite("quiet", "placed", "1", ""))
	losers := m.clash("a", "b", "2")
	_, err := m.clients["a"].Key(t.Context(), "orders", "1", client.KeyQuery{})
	wantRefusal(t, err, 404, "has no keys")

	m.apply(cancelWins)
	m.settle(m.publish("b", "orders", keyedWrite("new", "placed", "3", "")).Cursor)
	for _, region := range m.regions {
		wantIDs(t, "keys in "+region, m.keys(region, client.KeysQuery{}), "1 quiet true", "2 cancel-2 true", "3 new true")
		wantIDs(t, "lost in "+region, column(m.raw(region, "sys.conflicts", client.Query{}), "data.loser.id"), losers...)
		wantIDs(t, "rejected in "+region, column(m.raw(region, "sys.rejected", client.Query{}), "data.event.id"), "no subject")
	}
}

// journalHolds checks that a region's journal has a control record with the given text.
func (m *mesh) journalHolds(region, text string) func() error {
	return func() error {
		found := slices.ContainsFunc(segments(m.t, m.DataDir(region)), func(path string) bool {
			data, err := os.ReadFile(path)
			return err == nil && bytes.Contains(data, []byte(text))
		})
		return unless(found, "the journal of %s lacks %q", region, text)
	}
}
