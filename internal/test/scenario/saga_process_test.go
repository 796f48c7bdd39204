package scenario

import (
	"encoding/json"
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"replicator/client"
)

const checkoutRule = `
sagas:
  checkout:
    start: {stream: orders, type: order.placed}
    steps:
      - {name: pay, stream: payments, command: charge, compensation: refund, timeout: 1h}
      - {name: stock, stream: stock, command: reserve, compensation: release, timeout: 1h, region: b}
`

// Many orders go through each decision together, and the home is killed on the
// first sight of it, so that kills also fall between a decision and its command.
func TestTheHomeIsKilledAfterEachDecision(t *testing.T) {
	f := startFleet(t, "a b")
	f.apply(checkoutRule)
	orders := sorted(numbered("order", 200))
	inStock, soldOut := orders[:100], orders[100:]

	killAfterDecision := func(region, stream string, causes []json.RawMessage) {
		t.Helper()
		_, end := f.read("a", "saga.checkout", client.Query{})
		wantReceipt(t, f.publish(region, stream, causes), len(causes), 0)
		f.eventually(func() error {
			page, err := f.clients["a"].Read(t.Context(), "saga.checkout", client.Query{Cursor: end, Wait: time.Second, Limit: 1})
			must(t, err)
			return unless(len(page.Events) > 0, "a has decided nothing")
		})
		f.signal("a", syscall.SIGKILL)
		f.serve("a")
	}
	commandsFor := func(region, stream, kind string, subjects []string) (got []json.RawMessage) {
		t.Helper()
		f.eventually(func() error {
			got = f.inbox(region, stream, kind)
			return unless(len(got) >= len(subjects), "%s has %d of %s, want %d", region, len(got), kind, len(subjects))
		})
		wantIDs(t, kind, sorted(column(got, "subject")), subjects...)
		return got
	}
	answers := func(commands []json.RawMessage, outcome string, subjects []string) (list []json.RawMessage) {
		for _, c := range commands {
			if slices.Contains(subjects, fields(c, "subject")) {
				list = append(list, answerTo(c, "answer-"+fields(c, "id"), outcome, ""))
			}
		}
		return list
	}

	var starts []json.RawMessage
	for _, id := range orders {
		starts = append(starts, keyedWrite(id, "order.placed", id, fmt.Sprintf(`{"order":%q}`, id))...)
	}
	killAfterDecision("a", "orders", starts)
	killAfterDecision("a", "payments", answers(commandsFor("a", "payments", "charge", orders), "done", orders))
	reserves := commandsFor("b", "stock", "reserve", orders)
	killAfterDecision("b", "stock", answers(reserves, "done", inStock))
	f.await(2*len(orders)+len(inStock), "saga.checkout")
	killAfterDecision("b", "stock", answers(reserves, "failed", soldOut))
	refunds := commandsFor("a", "payments", "refund", soldOut)
	wantIDs(t, "the start's data in the refunds", column(refunds, "data.start.order"), column(refunds, "subject")...)
	killAfterDecision("a", "payments", answers(refunds, "done", soldOut))

	var want []string
	for _, id := range orders {
		want = append(want, id+" saga.running pay", id+" saga.running stock")
		if slices.Contains(inStock, id) {
			want = append(want, id+" saga.completed ")
		} else {
			want = append(want, id+" saga.compensating pay", id+" saga.compensated ")
		}
	}
	// Beside the starts and the decisions, there is one command and one answer for each step taken.
	f.converge(len(orders) + len(want) + 2*(2*len(orders)+len(soldOut)))
	for _, region := range f.regions {
		decisions := f.raw(region, "saga.checkout", client.Query{})
		wantIDs(t, "decisions in "+region, sorted(column(decisions, "subject", "type", "data.step")), sorted(want)...)
		sent := append(f.ids(region, "payments", client.Query{Types: []string{"charge", "refund"}}), f.ids(region, "stock", client.Query{Types: []string{"reserve", "release"}})...)
		decided := slices.DeleteFunc(column(decisions, "data.command"), func(id string) bool { return id == "" })
		wantIDs(t, "commands in "+region, sorted(sent), sorted(decided)...)
	}
}
