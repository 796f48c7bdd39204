package scenario

import (
	"encoding/json"
	"errors"
	"slices"
	"testing"

	"replicator/client"
)

const releasedSaga = `
sagas:
  checkout:
    start: {stream: orders, type: placed}
    abort_on: [cancelled]
    steps:
      - {name: pay, stream: payments, command: charge, compensation: refund, timeout: 1h}
      - {name: ship, stream: payments, command: send, timeout: 1h}
  quick:
    start: {stream: orders, type: rushed}
    steps: [{name: pay, stream: payments, command: charge, compensation: refund, timeout: 100ms}]
`

// answers waits for an instance's latest command of a type, and answers it.
func (u users) answers(region, kind, id, outcome string) {
	u.t.Helper()
	var command json.RawMessage
	u.eventually(func() error {
		for _, c := range u.inbox(region, "payments", kind) {
			if fields(c, "subject") == id {
				command = c
			}
		}
		return unless(command != nil, "%s has no %s for %s", region, kind, id)
	})
	u.publish(region, "payments", []json.RawMessage{answerTo(command, fields(command, "id")+outcome, outcome, "")})
}

func TestSagasThatTheFirstReleaseLeftFinishAfterTheUpgrade(t *testing.T) {
	old := firstRelease(t)
	f := newFleet(t, "a b", nil)
	f.programs = map[string]string{"a": old, "b": old}
	for _, region := range f.regions {
		f.serve(region)
	}
	f.apply(releasedSaga)
	quickIs := func(id, state string) func() error {
		return func() error {
			saga, err := f.clients["b"].Saga(t.Context(), "quick", id)
			return errors.Join(err, unless(saga.State == state, "saga %s is %q, want %s", id, saga.State, state))
		}
	}
	f.publish("a", "orders", keyedWrite("rush", "rushed", "stuck", ""))
	for _, id := range []string{"running", "aborted", "compensating", "contradicted"} {
		f.publish("a", "orders", keyedWrite("place "+id, "placed", id, ""))
	}
	for _, id := range []string{"running", "aborted", "compensating"} {
		f.answers("a", "charge", id, "done")
	}
	f.answers("a", "send", "compensating", "failed")
	f.answers("a", "charge", "contradicted", "failed")
	f.eventually(f.sagaIs("b", "compensating", "compensating"))
	f.eventually(f.sagaIs("b", "contradicted", "compensated"))
	f.eventually(quickIs("stuck", "stuck"))

	for _, region := range f.regions {
		f.install(region, "")
	}
	f.eventually(func() error {
		upgrade, err := f.clients["b"].FinalizeUpgrade(t.Context(), client.ChangeOptions{})
		return errors.Join(err, unless(upgrade.State != client.UpgradePending, "the switch waits for %s", upgrade.WaitingFor))
	})
	f.settle(f.publish("a", "other", events("after the switch")).Cursor)

	f.answers("a", "send", "running", "done")
	f.publish("b", "orders", keyedWrite("cancel", "cancelled", "aborted", ""))
	f.answers("a", "charge", "contradicted", "done")
	for _, id := range []string{"aborted", "compensating", "contradicted"} {
		f.answers("a", "refund", id, "done")
		f.eventually(f.sagaIs("b", id, "compensated"))
	}
	f.eventually(f.sagaIs("b", "running", "completed"))
	f.eventually(quickIs("stuck", "stuck"))
	_, err := f.clients["b"].RetrySaga(t.Context(), "quick", "stuck")
	must(t, err)
	f.eventually(func() error {
		attempts := column(f.inbox("a", "payments", "refund"), "subject", "data.attempt")
		return unless(slices.Contains(attempts, "stuck 11"), "the refunds are %q", attempts)
	})
	f.answers("a", "refund", "stuck", "done")
	f.eventually(quickIs("stuck", "compensated"))
}
