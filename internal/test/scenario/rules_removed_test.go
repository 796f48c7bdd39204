package scenario

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"replicator/client"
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
	file := filepath.Join(t.TempDir(), "rules.json")
	must(t, os.WriteFile(file, inForce.Document, 0o600))
	m.operate("a", "apply "+file, 0, "region c")
	must(t, os.WriteFile(file, bytes.Replace(inForce.Document, []byte(`"c"`), []byte(`"d"`), 1), 0o600))
	m.operate("a", "apply "+file, 1, `"d"`)
	change, err := m.clients["a"].ApplyRules(t.Context(), inForce.Document, client.ApplyOptions{})
	must(t, err)
	if slices.Contains(members, "c") || change.State != client.RulesUnchanged || len(change.Warnings) != 1 || !strings.Contains(change.Warnings[0], "region c") {
		t.Errorf("with the members %v, got %+v", members, change)
	}
}
