package api_test

import (
	"fmt"
	"strings"
	"testing"

	"replicator/internal/api/apipb"
	"replicator/internal/base/wire"
	"replicator/internal/node/localmesh/meshtest"
)

// All that belongs to other streams than "mine" has the word "secret" in it.
const twoTenants = `
streams:
  mine: {conflicts: {policy: last-writer-wins, compensate: {t: undo}}}
  secret: {conflicts: {policy: last-writer-wins, compensate: {t: undo}}}
  secret-manual: {conflicts: {policy: manual}}
windows:
  own: {stream: mine, tumbling: 1m, aggregates: {n: count, total: sum(data.n)}}
  secret-sum: {stream: secret, tumbling: 1m, aggregates: {total: sum(data.n)}}
  moved: {stream: secret, tumbling: 1m, aggregates: {n: count}}
joins:
  pair: {left: {stream: mine, types: [t], key: [subject]}, right: {stream: mine, types: [u], key: [subject]}, within: 1h}
  secret-half: {left: {stream: mine, key: [subject]}, right: {stream: secret, key: [subject]}, within: 1h}
sagas:
  flow: {start: {stream: mine, type: go}, steps: [{name: one, stream: mine, command: do, timeout: 1h}]}
  secret-step: {start: {stream: mine, type: go}, steps: [{name: one, stream: secret-steps, command: do, timeout: 1h}]}
`

func TestALimitedTokenLearnsNothingOfOtherStreams(t *testing.T) {
	t.Parallel()
	m, _ := startGuarded(t, "a", "b")
	base := m.URL("a")
	decoded[any](t, as(t, "admin", "PUT", base+"/v1/rules", twoTenants))
	// The sagas get a key of their own, where their commands conflict with nothing.
	decoded[any](t, as(t, "write", "POST", feedOf(base, "mine"), `{"specversion":"1.0","id":"go","source":"/test","type":"go","subject":"run"}`))
	m.Partition("a", "b")
	for _, region := range []string{"a", "b"} {
		for _, stream := range []string{"secret", "mine", "secret-manual"} {
			decoded[any](t, as(t, "write", "POST", feedOf(m.URL(region), stream), cloudEvent(stream+region, `"subject":"`+stream+`","data":{"n":"x"}`)))
		}
	}
	m.Heal()
	shows := func(token, path, want string) error {
		if a := as(t, token, "GET", base+path, ""); a.status != 200 || !strings.Contains(a.body, want) {
			return fmt.Errorf("%s gives %s %d %s, without %s", path, token, a.status, a.body, want)
		}
		return nil
	}
	meshtest.Eventually(t, func() error { return shows("read", "/v1/conflicts", "secret-manual") })
	for path, own := range map[string]string{
		"/v1/streams/sys.conflicts/events":     `"stream":"mine"`,
		"/v1/streams/sys.compensations/events": `"type":"undo"`,
		"/v1/streams/sys.rejected/events":      `"stream":"mine"`,
		"/v1/conflicts?state=resolved":         `"stream":"mine"`,
		"/v1/conflicts":                        `"conflicts":[]`,
		"/v1/sagas":                            `"saga":"flow"`,
		"/v1/sagas?prefix=r":                   `"saga":"flow"`,
		"/v1/rules":                            `"joins":{"pair"`,
		"/v1/status":                           `"windows.own"`,
	} {
		meshtest.Eventually(t, func() error { return shows("read", path, "secret") })
		meshtest.Eventually(t, func() error { return shows("mine", path, own) })
		if shows("mine", path, "secret") == nil {
			t.Errorf("%s shows another stream: %s", path, as(t, "mine", "GET", base+path, "").body)
		}
	}
	for _, stream := range []string{"sys.conflicts", "sys.compensations", "sys.rejected"} {
		for _, e := range decoded[page](t, as(t, "read", "GET", feedOf(base, stream), "")).Events {
			id, isOwn := strings.Trim(string(e["id"]), `"`), strings.Contains(string(e["data"]), `"stream":"mine"`)
			if found := decoded[wire.Recent](t, as(t, "mine", "GET", base+"/v1/streams/"+stream+"/recent?id="+id, "")).Events; (len(found) == 1) != isOwn {
				t.Errorf("looking up %s in %s finds %s; its own: %v", id, stream, found, isOwn)
			}
			traced := as(t, "mine", "GET", base+"/v1/streams/"+stream+"/trace?id="+id, "")
			if !isOwn {
				wantProblem(t, traced, 404, "has no event")
			} else if traced.status != 200 || strings.Contains(traced.body, "secret") {
				t.Errorf("the trace of its own event in %s is %d %s", stream, traced.status, traced.body)
			}
		}
	}
	if shows("read", "/v1/digests", "sys.") != nil || shows("mine", "/v1/digests", "sys.") == nil {
		t.Error("the digests count the events of shared streams, so only an unlimited token should get them")
	}
	if s := decoded[wire.Status](t, as(t, "mine", "GET", base+"/v1/status", "")); !s.Limited || s.Peers[0].ReceivedBytes != 0 {
		t.Errorf("status: %+v", s)
	}
	if got, err := dial(t, m.GRPC("a")).Read(bearing(t.Context(), "mine"), &apipb.ReadRequest{Stream: "sys.conflicts"}); len(got.GetEvents()) != 1 {
		t.Errorf("over gRPC: %v, %v", got, err)
	}

	open := base + "/v1/conflicts/" + decoded[wire.Conflicts](t, as(t, "read", "GET", base+"/v1/conflicts", "")).Conflicts[0].ID
	wantProblem(t, as(t, "mine", "GET", open, ""), 404, "has no conflict")
	wantProblem(t, as(t, "mine", "POST", open+"/resolution", `{"data":1}`), 404, "has no conflict")

	// A cursor that has passed over the events of others is no use to them.
	const consumer = "/v1/streams/sys.compensations/consumers/worker"
	compensations := feedOf(base, "sys.compensations") + "?consumer=worker"
	cursor := decoded[page](t, as(t, "mine", "GET", compensations, "")).Cursor
	decoded[any](t, as(t, "mine", "PUT", base+consumer, `{"cursor":"`+cursor+`"}`))
	for token, want := range map[string]int{"mine": 0, "read": 2} {
		if got := decoded[page](t, as(t, token, "GET", compensations, "")); len(got.Events) != want {
			t.Errorf("the consumer of %s gives %d events, want %d", token, len(got.Events), want)
		}
	}
	wantProblem(t, as(t, "foreign", "GET", base+consumer, ""), 404, "has no consumer")

	// So it is with a group, whose dead letters go only where its maker may write.
	group := base + "/v1/streams/sys.compensations/groups/workers"
	for token, want := range map[string]int{"mine": 1, "write": 2} {
		decoded[any](t, as(t, token, "PUT", group, ""))
		if got := decoded[wire.Deliveries](t, as(t, token, "POST", group+"/receive", "")); len(got.Deliveries) != want {
			t.Errorf("the group of %s delivers %d events, want %d", token, len(got.Deliveries), want)
		}
	}
	wantProblem(t, as(t, "foreign", "POST", group+"/receive", ""), 404, "has no group")
	wantProblem(t, as(t, "mine", "PUT", group, `{"dead_letter":"elsewhere"}`), 403, "limited to")

	// Results outlive their rules, and so does a restart.
	decoded[any](t, as(t, "admin", "PUT", base+"/v1/rules", `
windows: {moved: {stream: mine, tumbling: 1m, aggregates: {n: count}}, secret-new: {stream: secret, tumbling: 1m, aggregates: {n: count}}}
sagas: {secret-step: {start: {stream: mine, type: go}, steps: [{name: one, stream: mine, command: do, timeout: 1h}]}}`))
	if err := m.Restart("a"); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{
		"windows/moved", "windows/moved/explain", "windows/secret-sum", "windows/absent", "sagas/secret-step", "sagas/secret-step/run", "conflicts?stream=secret",
		"sagas/secret-step?prefix=r", "streams/secret/recent?id=secreta",
		"streams/window.moved/events", "streams/window.secret-sum/events", "streams/join.secret-half/events", "streams/saga.secret-step/events", "streams/sys.other/events",
	} {
		wantProblem(t, as(t, "mine", "GET", base+"/v1/"+path, ""), 403, "is limited to mine")
	}
	for _, stream := range []string{"window.own", "join.pair", "saga.flow"} {
		decoded[page](t, as(t, "mine", "GET", feedOf(base, stream), ""))
	}
	wantProblem(t, as(t, "mine", "GET", base+"/v1/windows/own", ""), 404, "they have none")
}

func TestAFollowedWindowIsLostWhenItsRuleTakesAnotherStream(t *testing.T) {
	t.Parallel()
	m, _ := startGuarded(t, "a")
	apply := func(stream string) {
		decoded[any](t, as(t, "admin", "PUT", m.URL("a")+"/v1/rules", "windows: {w: {stream: "+stream+", tumbling: 1s, out_of_order: 0s, aggregates: {n: count}}}"))
	}
	apply("mine")
	resp := open(t, "GET", feedOf(m.URL("a"), "window.w"), nil, "Accept", "text/event-stream", "Authorization", "Bearer mine")
	defer resp.Body.Close()
	apply("secret")
	for _, day := range []string{"01", "02"} {
		decoded[any](t, as(t, "write", "POST", feedOf(m.URL("a"), "secret"), cloudEvent(day, `"subject":"secret","time":"2020-01-`+day+`T00:00:00Z"`)))
	}
	if a := finish(t, resp); a.status != 200 || strings.Contains(a.body, "secret") || !strings.Contains(a.body, `"status":403`) {
		t.Errorf("got %d %s", a.status, a.body)
	}
}

func TestASagaIsHiddenByRulesThatHaveYetToSettle(t *testing.T) {
	t.Parallel()
	m, _ := startGuarded(t, "a", "b")
	const rule = "sagas: {s: {start: {stream: mine, type: go}, steps: [{name: one, stream: %s, command: do, timeout: 1h}]}}"
	decoded[any](t, as(t, "admin", "PUT", m.URL("a")+"/v1/rules", fmt.Sprintf(rule, "mine")))
	decoded[page](t, as(t, "mine", "GET", feedOf(m.URL("a"), "saga.s"), ""))
	m.Partition("a", "b")
	if a := as(t, "admin", "PUT", m.URL("a")+"/v1/rules?timeout=0s", fmt.Sprintf(rule, "secret")); a.status != 202 {
		t.Fatalf("got %d %s", a.status, a.body)
	}
	wantProblem(t, as(t, "mine", "GET", feedOf(m.URL("a"), "saga.s"), ""), 403, "is limited to mine")
}
