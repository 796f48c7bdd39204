package saga_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"replicator/saga"
	"replicator/vclock"
)

func checkout() *saga.Rule {
	return &saga.Rule{Steps: []saga.Step{
		{Name: "pay", Command: "charge", Compensation: "refund", Timeout: time.Second},
		{Name: "stock", Command: "reserve", Compensation: "release", Timeout: time.Second},
	}}
}

func start(t *testing.T) *saga.Instance {
	in, err := saga.Start(checkout())
	if err != nil {
		t.Fatal(err)
	}
	return in
}

// run makes decisions until none can come, and returns what was sent. Workers answer with a success,
// or with a failure to the failing types. The instance goes through JSON after every decision.
func run(t *testing.T, in *saga.Instance, limit int, failing ...string) string {
	var sent []string
	now := vclock.Stamp(1)
	for range limit {
		d, due, pending := in.Next()
		if !pending {
			break
		}
		now = max(now, due)
		err := in.Record(d, now)
		if message := in.Rule.TypeOf(d.Move); message != "" {
			sent = append(sent, message)
			err = errors.Join(err, in.Answer(saga.Answer{To: d.Move, Done: !slices.Contains(failing, message), Stamp: now}))
		}
		stored, _ := json.Marshal(in)
		*in = saga.Instance{}
		if err := errors.Join(err, json.Unmarshal(stored, in)); err != nil {
			t.Fatal(err)
		}
	}
	return fmt.Sprint(sent, " ", in.State())
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestACompletedSagaCannotBeUndone(t *testing.T) {
	in := start(t)
	expect(t, run(t, in, 99), "[charge reserve] completed")
	if in.Abort(saga.Request{}) || in.Retry(saga.Request{}) {
		t.Error("a request was taken")
	}
}

func TestTheFirstAbortUndoesWhatWasDone(t *testing.T) {
	in := start(t)
	expect(t, run(t, in, 2), "[charge reserve] running")
	if in.Retry(saga.Request{}) || !in.Abort(saga.Request{Reason: "cancelled", ID: "first"}) || in.Abort(saga.Request{ID: "second"}) {
		t.Error("only the first abort should be taken")
	}
	expect(t, run(t, in, 99), "[release refund] compensated")
	expect(t, in.Decisions[2].Reason+" "+in.Decisions[2].Cause, "cancelled first")
}

func TestEachRetryGivesAStuckSagaMoreAttempts(t *testing.T) {
	in := start(t)
	refunds := strings.TrimSpace(strings.Repeat("refund ", saga.MaxAttempts))
	expect(t, run(t, in, 99, "reserve", "refund"), "[charge reserve "+refunds+"] stuck")
	in.Retry(saga.Request{})
	expect(t, run(t, in, 99, "refund"), "["+refunds+"] stuck")
	in.Retry(saga.Request{})
	expect(t, run(t, in, 99), "[refund] compensated")
}

func TestAnUnrecordedCommandIsCompensated(t *testing.T) {
	in := start(t)
	in.Unrecorded = []saga.Move{{Kind: saga.SendCommand, Step: 1, Attempt: 1}}
	in.Abort(saga.Request{})
	expect(t, run(t, in, 99), "[release] compensated")
}

func TestASuccessOutranksAFailureOfASentMove(t *testing.T) {
	in := start(t)
	run(t, in, 1, "charge")
	if err := in.Answer(saga.Answer{To: in.Decisions[0].Move, Done: true, Stamp: 1}); err != nil {
		t.Error(err)
	}
	for _, to := range []saga.Move{{}, {Kind: saga.SendCommand}, {Kind: saga.SendCommand, Attempt: 2}, {Kind: saga.SendCommand, Step: 9, Attempt: 1}} {
		if in.Answer(saga.Answer{To: to, Done: true, Stamp: 1}) == nil {
			t.Errorf("an answer to %+v was taken", to)
		}
	}
	expect(t, run(t, in, 99), "[reserve] completed")
}

func TestALateSuccessReopensACompensatedSaga(t *testing.T) {
	in := start(t)
	expect(t, run(t, in, 99, "charge"), "[charge] compensated")
	if err := in.Answer(saga.Answer{To: in.Decisions[0].Move, Done: true, Stamp: 1}); err != nil {
		t.Fatal(err)
	}
	expect(t, run(t, in, 99), "[refund] compensated")
}

func TestAnAbortCountsOnlyIfTheClaimHasNotWon(t *testing.T) {
	claiming := func() *saga.Instance {
		in := start(t)
		in.Rule.Steps[1].Claim, in.Rule.CompensateLateAbort = "lock", true
		return in
	}
	expect(t, run(t, claiming(), 99, "lock"), "[charge lock refund] compensated")

	in := claiming()
	expect(t, run(t, in, 2), "[charge lock] running")
	if in.Abort(saga.Request{}) {
		t.Error("an abort was taken after the claim had won")
	}
	expect(t, run(t, in, 99), "[reserve] completed")
	if in.Abort(saga.Request{}) {
		t.Error("an abort was taken after the end")
	}
}

func TestARuleCanHaveACompletedSagaUndone(t *testing.T) {
	in := start(t)
	in.Rule.CompensateLateAbort = true
	expect(t, run(t, in, 99), "[charge reserve] completed")
	if !in.Abort(saga.Request{}) {
		t.Error("the abort was refused")
	}
	expect(t, run(t, in, 99), "[release refund] compensated")
}

func TestOnlyTheNextDecisionIsRecordedAndNotEarly(t *testing.T) {
	in := start(t)
	first, _, _ := in.Next()
	if err := in.Record(first, 1); err != nil {
		t.Fatal(err)
	}
	timeout, due, _ := in.Next()
	if in.Record(first, due) == nil || in.Record(timeout, due-1) == nil || len(in.Decisions) != 1 {
		t.Errorf("recorded %+v", in.Decisions)
	}
}

func TestARuleThatCannotRunIsRefused(t *testing.T) {
	for _, rule := range []*saga.Rule{
		{Steps: []saga.Step{{Command: "a", Claim: "lock", Timeout: time.Second}, {Command: "b", Claim: "lock", Timeout: time.Second}}},
		nil, {}, {Steps: []saga.Step{{Timeout: 1}}}, {Steps: []saga.Step{{Command: "x"}}}, {Steps: []saga.Step{{Command: "x", Timeout: 1, Retries: -1}}},
	} {
		if _, err := saga.Start(rule); err == nil {
			t.Errorf("%+v was taken", rule)
		}
	}
}

func TestAnInstanceWithoutARuleDecidesNothing(t *testing.T) {
	var in saga.Instance
	if d, _, pending := in.Next(); pending || in.Owes(0) || in.Record(d, 1) == nil {
		t.Errorf("it decided %+v", d)
	}
}

func TestAZeroStampIsRefused(t *testing.T) {
	in := start(t)
	first, due, _ := in.Next()
	if in.Record(first, due) == nil || len(in.Decisions) != 0 {
		t.Fatalf("recorded %+v", in.Decisions)
	}
	if err := in.Record(first, 1); err != nil {
		t.Fatal(err)
	}
	if in.Answer(saga.Answer{To: first.Move}) == nil || len(in.Answers) != 0 {
		t.Errorf("took %+v", in.Answers)
	}
}

func TestAKindPrintsAsItsNameAndIsStoredAsItsNumber(t *testing.T) {
	expect(t, fmt.Sprint(saga.Kind(0), saga.SendCommand, saga.GiveUp, saga.SendClaim, saga.Kind(7)), "Kind(0) SendCommand GiveUp SendClaim Kind(7)")
	stored, _ := json.Marshal(saga.GiveUp)
	expect(t, string(stored), "5")
}
