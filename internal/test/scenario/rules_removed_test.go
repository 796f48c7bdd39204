package scenario

import (
	"slices"
	"strings"
	"testing"

	"replicator/client"
	"replicator/internal/rules"
)

func TestTheRulesInForceApplyAgainOnceAStepsRegionIsRemoved(t *testing.T) {
	m := start(t, "a b c")
	m.eventually(m.healthy)
	m.apply("sagas: {buy: {start: {stream: orders, type: placed}, steps: [{name: pay, stream: payments, command: charge, region: c}]}}")
	must(t, m.Stop("c"))
	m.operate("a", "region remove c", 0)
	m.among("a b")
	inForce, err := m.clients["a"].Rules(t.Context())
	must(t, err)
	members := m.status("a").Members
	_, err = rules.Parse("rules", inForce.Document, rules.Options{Members: rules.Nameable(members, inForce.Document)})
	must(t, err)
	change, err := m.clients["a"].ApplyRules(t.Context(), inForce.Document, client.ApplyOptions{})
	must(t, err)
	if slices.Contains(members, "c") || change.State != client.RulesUnchanged || len(change.Warnings) != 1 || !strings.Contains(change.Warnings[0], "region c") {
		t.Errorf("with the members %v, got %+v", members, change)
	}
}
