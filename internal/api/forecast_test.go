package api_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/tidwall/gjson"

	"replicator/internal/node/localmesh/meshtest"
)

func TestTheForecastIsWhatTheFoldReportsOnceAllSettles(t *testing.T) {
	mesh := meshtest.Start(t, "a", "b")
	base := mesh.URL("a")
	const timing = "out_of_order: 0s, lateness: 0s, idle_after: 1h"
	applied := send(t, "PUT", base+"/v1/rules", `
windows:
  sliding: {stream: s, where: data.rule == "sliding", sliding: {size: 2m, slide: 1m}, aggregates: {n: sum(data.n)}, `+timing+`}
  session: {stream: s, where: data.rule == "session", session: 10m, aggregates: {n: sum(data.n)}, `+timing+`}
joins:
  pairs:
    {left: {stream: s, where: data.rule == "pairs", key: [data.n]}, right: {stream: s, where: data.rule == "none", key: [data.n]}, within: 1m, `+timing+`}`)
	if applied.status != http.StatusOK {
		t.Fatal(applied.body)
	}
	forEachRule := func(id, clock, n string) (events []string) {
		for _, rule := range []string{"sliding", "session", "pairs"} {
			events = append(events, cloudEvent(rule+"-"+id, `"time":"2024-01-01T`+clock+`:00Z"`, fmt.Sprintf(`"data":{"rule":%q,"n":%s}`, rule, n)))
		}
		return events
	}
	for _, region := range []string{"a", "b"} {
		publish(t, feedOf(mesh.URL(region), "s")+"?ack=all", slices.Concat(forEachRule(region+"0", "11:55", "1"), forEachRule(region+"1", "12:00", "1"))...)
	}
	wantReported := func(stream, cursor string, want []string) {
		t.Helper()
		var got []string
		for _, e := range gjson.Get(send(t, "GET", feedOf(base, stream)+"?after="+cursor, "").body, "events").Array() {
			got = append(got, e.Get("data.[event.id,rule,code]").Raw)
		}
		slices.Sort(got)
		if !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Errorf("%s has %v, and the forecast had %v", stream, got, want)
		}
	}
	wantReported("sys.late", publish(t, feedOf(base, "last"), cloudEvent("last")).Cursor, nil)

	mesh.Isolate("b")
	cursor := publish(t, feedOf(base, "s"), slices.Concat(
		forEachRule("old", "09:00", "1"), forEachRule("within", "11:56", "1"), forEachRule("bad", "12:00", "[1]"), forEachRule("good", "12:00", "1"))...).Cursor
	forecast, pages := map[string][]string{}, 0
	for next := ""; pages == 0 || next != ""; pages++ {
		page := gjson.Parse(send(t, "GET", base+"/v1/streams/s/forecast?limit=2&page="+next, "").body)
		for _, kind := range []string{"rejected", "late"} {
			for _, report := range page.Get(kind).Array() {
				forecast[kind] = append(forecast[kind], report.Get("[id,rule,code]").Raw)
			}
		}
		next = page.Get("next").Str
	}
	// The event of 11:56 lies within a session that is open. No page is spent on what has settled.
	if len(forecast["rejected"]) != 3 || len(forecast["late"]) != 5 || pages != 6 {
		t.Errorf("%d pages give %v", pages, forecast)
	}

	mesh.Heal()
	wantReported("sys.rejected", cursor, forecast["rejected"])
	wantReported("sys.late", cursor, forecast["late"])
	if left := send(t, "GET", base+"/v1/streams/s/forecast", "").body; gjson.Get(left, "[rejected,late,next]").Raw != `[[],[],""]` {
		t.Errorf("with all settled, the forecast is %s", left)
	}
	for _, path := range []string{"sys.late/forecast", "s/forecast?page=x", "s/forecast?limit=10001"} {
		if got := send(t, "GET", base+"/v1/streams/"+path, ""); got.status != http.StatusBadRequest {
			t.Errorf("%s gives %d", path, got.status)
		}
	}
}
