package api_test

import (
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"replicator/internal/api"
	"replicator/internal/base/wire"
	"replicator/internal/node"
	"replicator/internal/node/localmesh/meshtest"
)

func TestTheDescriptionHasTheRoutesAndTheirParameters(t *testing.T) {
	t.Parallel()
	m, _ := startGuarded(t, "a")
	c := newContract(t, m.URL("a"))
	want := []string{"GET /openapi.json"}
	for _, route := range api.Routes() {
		want = append(want, strings.NewReplacer("POST /v1/sagas/{name}/{id...}", "POST /v1/sagas/{name}/{id}/retry", "...", "", "{$}", "").Replace(route))
	}
	var got []string
	for id, o := range c.operations {
		got = append(got, o.method+" "+o.path)
		call := id + strings.Repeat(" x", strings.Count(o.path, "{"))
		var documented []string
		for _, p := range o.Parameters {
			if p.Value.In != "query" {
				continue
			}
			documented = append(documented, p.Value.Name)
			if words := p.Value.Schema.Value.Enum; words != nil {
				// The refusal of another word lists those that the server takes.
				detail := gjson.Get(c.want(400, call+"?"+p.Value.Name+"=other", `{"cursor":"x"}`).body, "detail").Str
				_, taken, _ := strings.Cut(detail, "one of ")
				if strings.Trim(strings.ReplaceAll(taken, ",", ""), "[]") != strings.Trim(fmt.Sprint(words), "[]") {
					t.Errorf("%s documents %v, but: %s", id, words, detail)
				}
			}
		}
		if documented == nil {
			documented = []string{"none"}
		}
		if a := c.want(400, call+"?unheard=1", ""); !strings.Contains(a.body, "this call takes "+strings.Join(documented, ", ")+`"`) {
			t.Errorf("%s documents %v, but: %s", id, documented, a.body)
		}
		checkSecurity(c, call+"?unheard=1", o)
	}
	slices.Sort(got)
	if !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("documented: %q\nserved: %q", got, want)
	}
}

// checkSecurity makes a call that is a 400 for whoever is let in.
func checkSecurity(c *contract, call string, o operation) {
	c.t.Helper()
	tokens, least := []string{"", "read", "write", "admin"}, ""
	for _, requirement := range *o.Security {
		least = requirement["token"][0]
	}
	for i, token := range tokens {
		c.token = token
		switch {
		case i >= slices.Index(tokens, least):
			c.want(400, call, "")
		case token == "":
			c.want(401, call, "")
		default:
			c.want(403, call, "")
		}
	}
}

const describedRules = `
streams: {mine: {conflicts: {policy: manual}, freshness: 1ms}}
windows: {sums: {stream: mine, tumbling: 1h, aggregates: {n: count, most: max(data.absent)}}}
joins: {pairs: {left: {stream: mine}, right: {stream: pay}, within: 1h}}
sagas: {buy: {start: {stream: mine, type: t}, steps: [{name: pay, stream: pay, command: charge, compensation: refund, timeout: 10ms}]}}
`

func TestEveryAnswerFitsTheDescription(t *testing.T) {
	t.Parallel()
	tokens := writeTokens(t, filepath.Join(t.TempDir(), "tokens.yaml"), staff...)
	m := meshtest.StartTuned(t, func(o *node.Options) {
		o.Config.Tokens = tokens
		o.Demo = &api.Demo{
			State:       func() wire.Demo { return wire.Demo{Regions: []wire.DemoRegion{{Name: "a"}}} },
			SetIsolated: func(string, bool) error { return nil },
		}
	}, "a", "b")
	c := newContract(t, m.URL("a"))
	field := func(a answer, path string) string { return gjson.Get(a.body, path).String() }
	await := func(call, path, want string) (a answer) {
		t.Helper()
		meshtest.Eventually(t, func() error {
			a = c.try(call, "")
			if field(a, path) != want && !t.Failed() {
				return fmt.Errorf("%s: %s is not %s in %s", call, path, want, a.body)
			}
			return nil
		})
		return a
	}
	readAll := func() {
		t.Helper()
		for _, c.token = range []string{"mine", "admin"} {
			for _, call := range strings.Split("getStatus,listStreams,listQueues,getFlow,getRules,getDigests,getCaller,listAllSagas,listConflicts,listConflicts?state=resolved,readEvents mine,listRecentEvents mine,getForecast mine,readEvents sys.conflicts", ",") {
				c.want(200, call, "")
			}
		}
		for _, call := range strings.Fields("getDigest listChanges getHealth getReadiness getMetrics getDemo") {
			c.want(200, call, "")
		}
	}
	const inYAML, hour = "application/yaml", "2025-01-31T12:00:00Z"
	write := func(id string) string { return cloudEvent(id, `"subject":"k"`, `"time":"`+hour+`"`, `"data":{"n":1}`) }

	readAll()
	c.want(200, "applyRules?dry_run=true", describedRules, "Content-Type", inYAML)
	c.want(200, "applyRules", describedRules, "Content-Type", inYAML)
	for _, call := range []string{"listKeys mine", "listWindows sums", "listWindowKeys sums", "listSagas buy"} {
		await(call, "next", "")
	}

	m.Partition("a", "b")
	cursor := field(c.want(200, "publish mine", write("1"), "Content-Type", structured), "cursor")
	as(t, "admin", "POST", feedOf(m.URL("b"), "mine"), write("2"))
	c.want(504, "publish other?ack=all&timeout=1ms", cloudEvent("3"))
	c.want(504, "getDigest?timeout=1ms&after="+cursor, "")
	c.want(200, "traceEvent mine?id=1", "")
	c.want(202, "applyRules?timeout=1ms", describedRules+"retention: 50d", "Content-Type", inYAML)
	readAll()
	m.Heal()

	conflict := field(await("listConflicts", "conflicts.#", "1"), "conflicts.0.id")
	c.want(200, "getConflict "+conflict, "")
	c.want(304, "getKey mine k", "", "If-None-Match", c.want(200, "getKey mine k", "").header.Get("ETag"))
	c.want(200, "resolveConflict "+conflict, `{"choose":"1","seen":["1","2"]}`)
	await("getConflict "+conflict, "state", "resolved")
	c.want(409, "resolveConflict "+conflict, `{"data":1}`)
	await("getSaga buy k", "state", "stuck")
	c.want(200, "retrySaga buy k", "")
	await("explainWindow sums?key=k&start="+hour, "matches", "true")
	page := field(c.want(200, "readEvents mine?limit=1", ""), "cursor")
	c.want(200, "setConsumer mine lake", `{"cursor":"`+page+`"}`)
	for _, call := range []string{
		"listKeys mine", "listWindows sums", "listWindowKeys sums", "listSagas buy", "getConsumer mine lake", "traceEvent mine?id=1", "traceEvent mine?id=2",
		"readEvents pay", "readEvents saga.buy", "backup", "getOpenAPI", "getDashboard", "getAsset status.js", "cutRegion a", "healRegion a", "finalizeUpgrade", "rejoin",
	} {
		c.want(200, call, "")
	}
	c.want(200, "setGroup mine crew", `{"max_deliveries":1}`)
	receipts := `{"receipts":` + field(c.want(200, "receive mine crew", ""), "deliveries.#.receipt") + `}`
	for _, call := range []string{"extend", "nack", "ack"} {
		c.want(200, call+" mine crew", receipts)
	}
	await("listDeadLetters mine crew", "dead_letters.0.deliveries", "1")
	c.want(200, "resend mine crew", `{"all":true}`)
	c.want(200, "getGroup mine crew", "")
	c.want(409, "setGroup mine crew", `{"order":"settled"}`)
	readAll()
	c.want(200, "deleteGroup mine crew", "")
	c.want(200, "deleteConsumer mine lake", "")
	c.want(200, "publish other", "["+cloudEvent("4")+"]", "Content-Type", batch)
	c.want(200, "publish other", cloudEvent("5")+"\n", "Content-Type", ndjson)
	c.want(200, "readEvents mine", "", "Accept", "text/event-stream")
	c.want(200, "getRules", "", "Accept", inYAML)
	c.want(200, "replay", strings.Replace(describedRules, "n: count", "m: count", 1), "Content-Type", inYAML)
	c.want(200, "replay", "{}")

	c.want(400, "publish mine", `[{"id":""}]`)
	c.want(412, "publish mine", write("6"), "If-None-Match", "*")
	c.want(413, "setConsumer mine lake", strings.Repeat(" ", 65<<10))
	c.want(415, "publish mine", "a,b", "Content-Type", "text/csv")
	c.want(421, "readEvents mine?region=b", "")
	for _, call := range []string{"getConsumer mine x", "getKey mine x", "getSaga buy x", "listWindows x", "traceEvent mine?id=x", "getAsset x"} {
		c.want(404, call, "")
	}
	c.want(200, "removeRegions", `{"regions":["b"],"dry_run":true,"force":true}`)
	m.Partition("a", "b")
	c.want(202, "addRegion?timeout=1ms", `{"region":"c","addresses":["`+m.Address("c")+`"]}`)

	// Only a mesh of three keeps a majority without one of its members.
	c.base, c.token = meshtest.Start(t, "x", "y", "z").URL("x"), ""
	c.want(200, "suspendRegion z", "")
	c.want(200, "resumeRegion z", "")

	if len(c.operations) != api.DescribedOperations() {
		t.Errorf("%d operations are described, and %d served", api.DescribedOperations(), len(c.operations))
	}
	for _, id := range slices.Sorted(maps.Keys(c.operations)) {
		if !c.succeeded[id] {
			t.Errorf("no successful answer of %s was checked", id)
		}
	}
}

func TestTheContractRefusesWhatIsNotDescribed(t *testing.T) {
	t.Parallel()
	c := newContract(t, meshtest.Start(t, "a").URL("a"))
	header := http.Header{"Content-Type": {"application/json"}}
	const good = `{"events":1,"digest":"d"}`
	if err := c.checkAnswer(c.operations["getDigest"], answer{200, header, good}); err != nil {
		t.Fatal(err)
	}
	for _, bad := range []answer{
		{200, header, `{"events":1,"digest":"d","more":1}`}, {200, header, `{"events":1}`}, {200, header, `{"events":"1","digest":"d"}`},
		{201, header, good}, {400, header, good}, {200, http.Header{"Content-Type": {"application/json"}, "More": {"1"}}, good},
	} {
		if c.checkAnswer(c.operations["getDigest"], bad) == nil {
			t.Errorf("%v passed", bad)
		}
	}
}
