package scenario

import (
	"encoding/json"
	"testing"

	"replicator/client"
)

const reviewed = "streams: {orders: {conflicts: {policy: manual, compensate: {changed: rejected}}}}\n"

func TestADecisionIsRefusedIfAnUnseenWriteHasJoined(t *testing.T) {
	m := start(t, "a b")
	m.apply(reviewed)
	m.clash("a", "b", "k")
	id := m.conflicts("a", client.ConflictsQuery{})[0].ID
	decision := client.Resolution{Choose: "cancel-k", Seen: []string{"cancel-k", "change-k"}}
	m.settle(m.publish("b", "orders", keyedWrite("late", "changed", "k", "")).Cursor)

	_, err := m.clients["a"].Resolve(t.Context(), id, decision)
	wantRefusal(t, err, 409, `"late"`, "look at it again")
	must(t, unless(len(m.key("a", "k").Siblings) == 3, "the refused decision changed the key"))

	decision.Seen = append(decision.Seen, "late")
	resolved, err := m.clients["a"].Resolve(t.Context(), id, decision)
	must(t, err)
	m.settle(resolved.Cursor)
	m.wantDecided("k", "change-k", "late")
}

func TestADecisionThatAWriteCrossedCanBeConfirmed(t *testing.T) {
	for name, decision := range map[string]client.Resolution{"choice": {Choose: "cancel-k"}, "data": {Data: json.RawMessage(`{"n":1}`)}} {
		t.Run(name, func(t *testing.T) {
			m := start(t, "a b")
			m.apply(reviewed)
			m.clash("a", "b", "k")
			id := m.conflicts("a", client.ConflictsQuery{})[0].ID
			decide := func() string {
				resolved, err := m.clients["a"].Resolve(t.Context(), id, decision)
				must(t, err)
				return resolved.Cursor
			}
			// Unsettled, the write is not listed. It precedes the decision, so the conflict keeps its id.
			m.Partition("a", "b")
			m.eventually(func() error { return unless(m.peer("a", "b").State == "down", "the link is up") })
			m.publish("a", "orders", keyedWrite("crossing", "changed", "k", ""))
			decide()
			repeated := decide()
			m.Heal()
			m.settle(repeated)
			open := m.conflicts("b", client.ConflictsQuery{})
			must(t, unless(len(open) == 1 && open[0].ID == id && len(open[0].Events) == 2, "open: %v", open))

			m.settle(decide())
			m.settle(decide())
			m.wantDecided("k", "change-k", "crossing")
		})
	}
}

// wantDecided requires that no conflict is open, and that exactly the losers were compensated.
func (m *mesh) wantDecided(key string, losers ...string) {
	m.t.Helper()
	for _, region := range m.regions {
		open, siblings := m.conflicts(region, client.ConflictsQuery{}), m.key(region, key).Siblings
		must(m.t, unless(len(open)+len(siblings) == 0, "%s has %d open conflicts, and the siblings %s", region, len(open), siblings))
		var causes []string
		for _, e := range m.raw(region, "sys.compensations", client.Query{}) {
			causes = append(causes, fields(e, "causationid"))
		}
		wantIDs(m.t, "compensated in "+region, causes, losers...)
	}
}

func TestOnlyADeletionWithoutDataIsExemptFromTheSchema(t *testing.T) {
	m := start(t, "a")
	m.apply("streams: {orders: {conflicts: {policy: last-writer-wins}, delete_on: [deleted], schema: {type: object, required: [total]}}}\n")
	publish := func(kind, rest string) error {
		e := `{"specversion":"1.0","id":"` + kind + `","source":"test","subject":"k","type":"` + kind + `"` + rest + `}`
		_, err := m.clients["a"].Publish(t.Context(), "orders", []json.RawMessage{json.RawMessage(e)})
		return err
	}
	must(t, publish("placed", `,"data":{"total":1}`))
	wantRefusal(t, publish("changed", ""), 400, "schema")
	wantRefusal(t, publish("deleted", `,"data":{}`), 400, "schema", "total")
	m.key("a", "k")
	must(t, publish("deleted", ""))
	_, err := m.clients["a"].Key(t.Context(), "orders", "k", client.KeyQuery{})
	wantRefusal(t, err, 404)
}

func TestACrossingWriteDoesNotLetASecondDecisionOverturnTheFirst(t *testing.T) {
	m := start(t, "a b")
	m.apply(reviewed)
	m.clash("a", "b", "k")
	id := m.conflicts("a", client.ConflictsQuery{})[0].ID
	m.Partition("a", "b")
	m.eventually(func() error { return unless(m.peer("a", "b").State == "down", "the link is up") })
	m.publish("a", "orders", keyedWrite("crossing", "changed", "k", ""))
	first, err := m.clients["a"].Resolve(t.Context(), id, client.Resolution{Choose: "cancel-k"})
	must(t, err)
	// The conflict is still open, and still lists the write that has just lost.
	_, err = m.clients["a"].Resolve(t.Context(), id, client.Resolution{Choose: "change-k"})
	wantRefusal(t, err, 409, "decided otherwise")

	m.Heal()
	m.settle(first.Cursor)
	review, err := m.clients["a"].Resolve(t.Context(), id, client.Resolution{Choose: "crossing"})
	must(t, err)
	m.settle(review.Cursor)
	m.wantDecided("k", "change-k")
}
