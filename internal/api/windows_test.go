package api_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"replicator/internal/base/wire"
	"replicator/internal/node/localmesh/meshtest"
)

func TestWindowsAndTheirExplanations(t *testing.T) {
	base := meshtest.Start(t, "a").URL("a")
	const rules = `windows: {w: {stream: s, key: [subject, data.kind], tumbling: 1h, idle_after: 1h, aggregates: {n: count, total: sum(data.v)}}}`
	decoded[wire.RulesChange](t, send(t, "PUT", base+"/v1/rules", rules))
	var events []string
	for i, e := range []string{"a x 10 0.1", "a x 10 0.2", "a x 11 -5", "a y 10 1", "ab x 10 2", `["a"] x 10 3`, "[a x 10 4"} {
		f := strings.Fields(e)
		events = append(events, cloudEvent(fmt.Sprint(i), fmt.Sprintf(`"subject":%q,"time":"2024-05-01T%s:30:00Z","data":{"kind":%q,"v":%s}`, f[0], f[2], f[1], f[3])))
	}
	after := "?after=" + publish(t, feedOf(base, "s"), events...).Cursor + "&"
	list, explain := base+"/v1/windows/w"+after, base+"/v1/windows/w/explain"+after

	for query, want := range map[string]string{
		"":                                      "3 4 0.3 -5 1 2",
		"key=":                                  "3 4 0.3 -5 1 2",
		"key=a":                                 "0.3 -5 1",
		"key=a&key=x":                           "0.3 -5",
		"key=a&key=":                            "",
		"key=" + url.QueryEscape(`["a","y"]`):   "1",
		"key=" + url.QueryEscape(`["[\"a\"]"]`): "3",
		"key=" + url.QueryEscape(`[a`):          "4",
		"from=2024-05-01T12:00:00+01:00":        "-5",
		"key=a&to=2024-05-01T11:00:00Z":         "0.3 1",
		"to=0001-01-01T00:00:00Z":               "",
	} {
		var totals []string
		for next, more := "", true; more; more = next != "" {
			a := send(t, "GET", list+query+"&limit=2&page="+next, "")
			page := decoded[wire.Windows](t, a)
			next = page.Next
			if page.Results == nil || page.WaitingFor == nil || page.HeldBy == nil || len(page.Results) > 2 {
				t.Fatalf("%s gave %s", query, a.body)
			}
			for _, r := range page.Results {
				total, _ := r.Values.Get("total")
				totals = append(totals, total)
			}
		}
		if got := strings.Join(totals, " "); got != want {
			t.Errorf("%s gave %q, want %q", query, got, want)
		}
	}

	const start = "&start=2024-05-01T10:00:00Z"
	first := decoded[wire.Explanation](t, send(t, "GET", explain+"key=a&key=x&limit=1"+start, ""))
	second := decoded[wire.Explanation](t, send(t, "GET", explain+"key=a&key=x&page="+first.Next+start, ""))
	if !first.Matches || string(first.Sum) != `{"n":"2","total":"0.3"}` || first.Origins["a"] != 2 || len(first.Events) != 1 ||
		len(second.Events) != 1 || !strings.Contains(string(second.Events[0]), `"v":0.2`) || second.Next != "" {
		t.Errorf("explained as %+v, then %+v", first, second)
	}
	if marks := decoded[wire.Status](t, send(t, "GET", base+"/v1/status", "")).Watermarks; len(marks) != 1 || marks[0].Rule != "windows.w" {
		t.Errorf("the status has the watermarks %+v", marks)
	}

	for target, detail := range map[string]string{
		list + "from=yesterday":                                    "RFC 3339",
		list + "from=0000-01-01T00:00:00Z":                         "0001",
		list + "from=2024-05-02T00:00:00Z&to=2024-05-01T00:00:00Z": "before from",
		list + "key=[7]":                                           "quotes",
		list + "page=!":                                            "page",
		list + "key=a&key=x&key=z":                                 "key",
		explain + "key=a&key=x":                                    "start is missing",
	} {
		wantProblem(t, send(t, "GET", target, ""), 400, detail)
	}
	wantProblem(t, send(t, "GET", base+"/v1/windows/absent", ""), 404, "absent")
	wantProblem(t, send(t, "GET", explain+"key=a"+start, ""), 404, "no settled result")
	wantProblem(t, send(t, "GET", explain+"key=a&key=z"+start, ""), 404, "2024-05-01T10:00:00Z")
}
