package dashboard_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"replicator/client"
	"replicator/internal/node/localmesh/meshtest"
)

func TestReviewingConflicts(t *testing.T) {
	t.Parallel()
	s := stage{t, startWithTokens(t, "eu", "us")}
	s.apply("streams: {customers: {conflicts: {policy: manual}}}", "eu", "us")
	b := open(t, s.URL("eu"), "#/conflicts")
	b.signIn("reader-secret")
	b.see(".empty", "Nothing to review")
	b.shoot("conflicts-empty")

	s.Partition("eu", "us")
	for _, key := range []string{hostile, "c-typed", "c-raced"} {
		// The two limits are one float.
		for region, data := range map[string]string{
			"eu": `{"name": "Ana", "limit": 9007199254740993, "address": {"city": "Porto", "zip": "4000"}}`,
			"us": `{"name": "Ana", "limit": 9007199254740992, "address": {"city": "Boston", "zip": "4000"}, "<img src=x>": "<img src=x>"}`,
		} {
			s.publish(region, "customers", client.Event{ID: region + "-" + key, Type: "customer.changed", Subject: key, Data: json.RawMessage(data)})
		}
	}
	s.Heal()
	b.until(`document.querySelectorAll("tbody tr").length === 3`)
	b.seeAsText("td a")
	b.shoot("conflicts")
	eu := s.in("eu")
	awaitValue := func(key, want string) {
		t.Helper()
		meshtest.Eventually(t, func() error {
			got, err := s.in("us").Key(t.Context(), "customers", key, client.KeyQuery{})
			if err == nil && (len(got.Siblings) > 0 || string(got.Value) != want) {
				return fmt.Errorf("%s is %s with %d siblings, want %s", key, got.Value, len(got.Siblings), want)
			}
			return err
		})
	}

	b.click("td a", hostile)
	b.see("[role=status]", "Your token can only read")
	if n := b.count("main button"); n > 0 {
		t.Errorf("a token that can only read is offered %d buttons", n)
	}
	b.click("button", "Sign out")
	b.signIn("admin-secret")
	b.seeAsText("h1")
	b.seeAsText(".writes a")
	b.see(".differs", "9007199254740993")
	if got := eval[string](b, `[...document.querySelectorAll(".differs th")].map((e) => e.textContent).sort().join(" ")`); got != `≠address.city ≠data["<img src=x>"] ≠limit` {
		t.Errorf("marked as different: %s", got)
	}
	b.shoot("conflict")

	b.click(`button[aria-label$="from eu"]`, "Keep")
	b.seeAsText("dialog")
	b.shoot("conflict-confirm")
	b.click("dialog button", "Cancel")
	b.until(`document.activeElement.matches('button[aria-label$="from eu"]')`)
	if calls := b.requested("/resolution"); len(calls) > 0 {
		t.Errorf("without a confirmation, the page called %v", calls)
	}
	b.press("\r")
	b.click("dialog button", "Resolve")
	b.see("[role=status]", "Resolved by admin")
	b.see("thead th:has(.ok)", "eu")
	awaitValue(hostile, `{"name":"Ana","limit":9007199254740993,"address":{"city":"Porto","zip":"4000"}}`)

	b.click("a", "Review queue")
	b.click("td a", "c-typed")
	b.click("button", "Enter another value")
	b.fill("textarea", `{"limit": 12.50`)
	b.click("dialog button", "Resolve")
	b.see("dialog [role=alert]", "This is not JSON")
	b.click("textarea", "")
	b.awaitRefresh("/v1/conflicts/")
	b.press("}")
	s.Partition("eu", "us")
	b.click("dialog button", "Resolve")
	b.see("[role=status]", "Stored, waits for us")
	s.Heal()
	b.seeRefreshed("[role=status]", "with a new value")
	awaitValue("c-typed", `{"limit":12.50}`)

	b.click("a", "Review queue")
	b.click("td a", "c-raced")
	b.click(`button[aria-label$="from eu"]`, "Keep")
	if _, err := eu.Resolve(t.Context(), eval[string](b, `location.hash.split("/").at(-1)`), client.Resolution{Choose: "us-c-raced"}); err != nil {
		t.Fatal(err)
	}
	b.allow(`status of 409 .*/resolution$`)
	b.click("dialog button", "Resolve")
	b.see("dialog [role=alert]", "Your decision was not stored")
	b.shoot("conflict-lost-race")
	b.click("dialog button", "Cancel")
	b.seeRefreshed("thead th:has(.ok)", "us")

	b.visit("#/conflicts?state=resolved")
	b.until(`[...document.querySelectorAll("td")].filter((e) => e.textContent === "admin").length === 3`)
	b.shoot("conflicts-resolved")
}
