package api_test

import (
	"slices"
	"strings"
	"testing"

	"replicator/internal/base/wire"
)

const crossingRules = `
streams: {mine: {conflicts: {policy: last-writer-wins, compensate: {t: undo}}}}
windows: {own: {stream: mine, tumbling: 1m, aggregates: {n: count}}}
joins: {both: {left: {stream: mine, key: [subject]}, right: {stream: elsewhere, key: [subject]}, within: 1h}}
sagas: {far: {start: {stream: mine, type: t}, steps: [{name: one, stream: elsewhere, command: do, timeout: 1h}]}}`

func TestTheFlowFollowsTheRulesAndTheToken(t *testing.T) {
	t.Parallel()
	m, _ := startGuarded(t, "a")
	edges := func(token string) string {
		var all []string
		flow := decoded[wire.Flow](t, as(t, token, "GET", m.URL("a")+"/v1/flow", ""))
		for _, e := range flow.Edges {
			all = append(all, strings.TrimSpace(e.From+" > "+e.To+" "+e.Label))
		}
		for _, n := range flow.Nodes {
			if !slices.ContainsFunc(flow.Edges, func(e wire.FlowEdge) bool { return e.From == n.ID || e.To == n.ID }) {
				all = append(all, "alone: "+n.ID)
			}
		}
		return strings.Join(all, "\n")
	}
	if got := as(t, "read", "GET", m.URL("a")+"/v1/flow", "").body; got != `{"nodes":[],"edges":[]}`+"\n" {
		t.Errorf("without rules: %s", got)
	}
	decoded[any](t, as(t, "admin", "PUT", m.URL("a")+"/v1/rules", crossingRules))
	for token, want := range map[string]string{"foreign": "", "mine": `conflicts:mine > stream:sys.compensations
conflicts:mine > stream:sys.conflicts
stream:mine > conflicts:mine
stream:mine > window:own
window:own > stream:window.own`, "read": `conflicts:mine > stream:sys.compensations
conflicts:mine > stream:sys.conflicts
join:both > stream:join.both
saga:far > stream:elsewhere commands
saga:far > stream:saga.far
stream:elsewhere > join:both right
stream:elsewhere > saga:far answers
stream:mine > conflicts:mine
stream:mine > join:both left
stream:mine > saga:far start
stream:mine > window:own
window:own > stream:window.own`} {
		if got := edges(token); got != want {
			t.Errorf("%s got\n%s\nwant\n%s", token, got, want)
		}
	}
}
