package dashboard_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/chromedp/chromedp"

	"replicator/client"
	"replicator/internal/node/localmesh/meshtest"
)

// write publishes a value of the key c-1.
func (s stage) write(region, source, id, value string) {
	s.t.Helper()
	e, err := client.Event{ID: id, Source: source, Type: "customer.changed", Subject: "c-1", Data: map[string]string{"name": value}}.Encode()
	if err == nil {
		_, err = s.in(region).Publish(s.t.Context(), "customers", []json.RawMessage{e})
	}
	if err != nil {
		s.t.Fatal(err)
	}
}

// awaitConflict returns the open conflict, once both regions list it with that many writes.
func (s stage) awaitConflict(writes int) (open client.Conflict) {
	s.t.Helper()
	for _, c := range []*client.Client{s.in("eu"), s.in("us")} {
		meshtest.Eventually(s.t, func() error {
			page, err := c.Conflicts(s.t.Context(), client.ConflictsQuery{})
			if err != nil || len(page.Conflicts) != 1 || len(page.Conflicts[0].Events) != writes {
				return fmt.Errorf("want one conflict of %d writes, got %+v: %w", writes, page.Conflicts, err)
			}
			open = page.Conflicts[0]
			return nil
		})
	}
	return open
}

// openConflict has eu and us write one key with the id 7, from two sources, and shows the conflict in eu.
func openConflict(t *testing.T, others ...string) (stage, *tab, string) {
	t.Helper()
	regions := append([]string{"eu", "us"}, others...)
	s := stage{t, meshtest.Start(t, regions...)}
	s.apply("streams: {customers: {conflicts: {policy: manual}}}", regions...)
	s.Isolate("us")
	s.write("eu", "/crm", "7", "Ana")
	s.write("us", hostile, "7", "Bia")
	s.Heal()
	id := s.awaitConflict(2).ID
	return s, open(t, s.URL("eu"), "#/conflicts/"+id), id
}

func (b *tab) keep(region string) {
	b.t.Helper()
	b.click(`button[aria-label$="from `+region+`"]`, "Keep")
	b.click("dialog button", "Resolve")
	b.miss("dialog", "")
}

// reload returns once the new document is there.
func (b *tab) reload() {
	b.t.Helper()
	b.do(chromedp.Reload())
}

func TestADecisionThatWaitsIsSaidAndOneThatIsCrossedToo(t *testing.T) {
	t.Parallel()
	s, b, id := openConflict(t)
	s.Partition("eu", "us")
	b.keep("eu")
	b.reload()
	b.see("[role=status]", "Stored, waits for us")
	b.miss("button", "Keep this")
	b.shoot("conflict-pending")
	b.visit("#/conflicts")
	b.see("td", "Stored, waits for us")
	b.miss("td a", "Review")

	s.write("us", "/crm", "8", hostile)
	s.Heal()
	b.visit("#/conflicts/" + id)
	b.seeRefreshed("[role=status]", "was crossed")
	b.miss(".badge", "Won")
	b.see(`[aria-label="The key now"]`, "In conflict")
	b.see(`[aria-label="The key now"] pre`, "<img src=x")
	b.shoot("conflict-crossed")
	b.click(".about a", "7")
	b.see(`[aria-label="What it touched"] .badge`, "Crossed")
	b.miss(".badge", "Won")
	b.shoot("trace-crossed")
	b.see("[data-page=trace] a", "Open the new conflict")
	eval[bool](b, `(history.back(), true)`)
	b.click("[data-page=conflicts] a", "Open the new conflict")
	b.see("[role=status]", "A decision was crossed")
	b.see("thead th", "eu Decision")
	second := eval[string](b, `location.hash.split("/").at(-1)`)
	b.keep("us")
	b.seeRefreshed("thead th", "us Won")

	// The link outlives the second conflict's time in the queue.
	first, err := s.in("eu").Conflict(t.Context(), id)
	if err != nil || second == id || first.CrossedBy != second {
		t.Errorf("conflict %s was crossed by %q (%v), want %s", id, first.CrossedBy, err, second)
	}
	s.write("eu", "/crm", "9", "Cris")
	b.seeRefreshed("[role=status]", "The key has changed since")
	b.see(`[aria-label="The key now"]`, "Cris")
}

func TestADecisionIsCrossedBeforeTheWriteHasSettled(t *testing.T) {
	t.Parallel()
	s, b, id := openConflict(t, "ap")
	s.Isolate("us")
	b.keep("eu")
	meshtest.Eventually(t, func() error {
		c, err := s.in("eu").Conflict(t.Context(), id)
		if err != nil || !slices.Equal(c.WaitingFor, []string{"us"}) {
			return fmt.Errorf("the decision waits for %v, want only us: %w", c.WaitingFor, err)
		}
		return nil
	})

	// The third region has confirmed the decision, and never hears of the write.
	s.Isolate("ap")
	s.write("us", "/crm", "8", "Cris")
	s.Mend("eu", "us")
	b.seeRefreshed("[role=status]", "The new conflict is listed once that write has settled")
	b.miss(".badge", "Won")
	b.see(`[aria-label="The key now"]`, "Cris")
	s.Heal()
	b.seeRefreshed("a", "Open the new conflict")
}

func TestADecisionAfterTheWriteThatCrossesItLeavesTheConflictOpen(t *testing.T) {
	t.Parallel()
	s, b, _ := openConflict(t)
	s.Partition("eu", "us")
	s.write("us", "/crm", "8", "Cris")
	b.keep("eu")
	b.see("[role=status]", "Stored, waits for us")
	s.Heal()
	b.seeRefreshed("[role=status]", "A decision was crossed")
	b.see("thead th", "eu Decision")
	b.see("button", "Keep this")
}

func TestAWriteToAKeyInConflictIsMarkedAsLater(t *testing.T) {
	t.Parallel()
	s, b, id := openConflict(t)
	b.see("[role=status]", "Each was made without knowing of the other")
	s.Partition("eu", "us")
	s.write("eu", "/billing", "7", "Cris")
	b.seeRefreshed(".notice", "1 more write, not yet settled")
	s.Heal()
	b.seeRefreshed("thead th:last-child", "eu Later")
	b.miss("[role=status]", "Each was made")
	b.shoot("conflict-later")
	if later := s.awaitConflict(3).Later; !slices.Equal(later, []int{2}) {
		t.Errorf("the later writes are %v, want the third", later)
	}

	// The new write has an id that was reviewed, and is another event.
	_, err := s.in("eu").Resolve(t.Context(), id, client.Resolution{Choose: "7", Source: "/crm", Seen: []string{"7", "7"}, SeenSources: []string{"/crm", hostile}})
	if refusal, ok := errors.AsType[*client.Error](err); !ok || refusal.Status != http.StatusConflict {
		t.Errorf("a decision that has not seen the third write: %v, want 409", err)
	}
}

func TestOneOfTwoWritesWithOneIDIsKept(t *testing.T) {
	t.Parallel()
	s, b, id := openConflict(t)
	for _, bad := range []client.Resolution{
		{Choose: "7"}, {Choose: "7", Source: "/other"}, {Data: json.RawMessage("1"), Source: "/crm"},
		{Choose: "7", Source: "/crm", Seen: []string{"7", "7"}, SeenSources: []string{"/crm"}},
	} {
		_, err := s.in("eu").Resolve(t.Context(), id, bad)
		if refusal, ok := errors.AsType[*client.Error](err); !ok || refusal.Status != http.StatusBadRequest {
			t.Errorf("%+v: %v, want 400", bad, err)
		}
	}
	b.seeAsText(".writes td")
	b.keep("us")
	b.seeRefreshed("thead th", "us Won")
	b.see("thead th", "eu Lost")
	b.see(`[aria-label="The key now"]`, "Bia")
}

func TestARetryWaitsForAHomeThatIsCutOff(t *testing.T) {
	t.Parallel()
	s := stage{t, meshtest.Start(t, "eu", "us")}
	s.apply(checkoutRules, "eu", "us")
	s.publish("us", "orders", client.Event{Type: "order.rushed", Subject: "o-2"})
	b := open(t, s.URL("eu"), "#/sagas")
	b.seeRefreshed("tbody tr", "Stuck")
	b.click("td a", "o-2")
	s.Partition("eu", "us")
	b.click("button", "Retry")
	b.click("dialog button", "Retry")
	b.miss("dialog", "")
	b.reload()
	b.see(".notice", "Stored, waits for us")
	b.miss("button", "Retry")
	b.shoot("saga-retry-pending")
	b.visit("#/sagas")
	b.see("td", "Retry stored, waits for us")

	// Nobody answers, so it gets stuck again, and the old retry no longer counts.
	s.Heal()
	b.visit("#/sagas/hasty/o-2")
	b.seeRefreshed(".timeline li", "attempt 20")
	b.seeRefreshed("button", "Retry")
}

func TestASagaLinksToItsOwnEventsWhereSourcesShareAnID(t *testing.T) {
	t.Parallel()
	s := stage{t, meshtest.Start(t, "eu")}
	s.apply("sagas: {checkout: {start: {stream: orders, type: order.placed}, abort_on: [order.cancelled], steps: [{name: pay, stream: work, command: payment.charge}]}}", "eu")
	event := func(id, source, kind, subject string) json.RawMessage {
		return fmt.Appendf(nil, `{"specversion":"1.0","id":%q,"source":%q,"type":%q,"subject":%q}`, id, source, kind, subject)
	}
	// The two starts are in one batch, and so have one stamp.
	for _, events := range [][]json.RawMessage{
		{event("1", "/web", "order.placed", "o-1"), event("1", hostile, "order.placed", "o-2")},
		{event("2", "/phone", "order.cancelled", "o-2")},
		{event("2", "/web", "order.cancelled", "o-1")},
	} {
		if _, err := s.in("eu").Publish(t.Context(), "orders", events); err != nil {
			t.Fatal(err)
		}
	}
	b := open(t, s.URL("eu"), "#/sagas/checkout/o-2")
	b.click(".timeline a", "order.placed")
	b.seeAsText("[data-page=trace] .facts")

	b.allow(`status of 409 .*/trace\?`)
	b.visit("#/sagas/checkout/o-2")
	b.click(".timeline a", "order.cancelled")
	b.see("[data-page=trace] .facts", "/phone")

	b.visit("#/trace/orders/1")
	b.seeAsText(".lineage a")
	b.click(".lineage a", "/web")
	b.see(".facts", "o-1")
}
