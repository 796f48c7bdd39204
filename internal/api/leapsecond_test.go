package api_test

import (
	"testing"

	"github.com/tidwall/gjson"

	"replicator/internal/node/localmesh/meshtest"
)

func TestALeapSecondCountsInDecemberFromEveryWayIn(t *testing.T) {
	mesh := meshtest.Start(t, "a")
	base, url := mesh.URL("a"), feedOf(mesh.URL("a"), "s")
	send(t, "PUT", base+"/v1/rules", "windows: {bill: {stream: s, calendar: {unit: month, zone: UTC}, aggregates: {n: count}}}")
	const leap = "2016-12-31T23:59:60Z"
	send(t, "POST", url, "{}", "ce-specversion", "1.0", "ce-id", "binary", "ce-source", "/test", "ce-type", "t", "ce-time", leap)
	if _, err := dial(t, mesh.GRPC("a")).Publish(t.Context(), request(cloudEvent("grpc", `"time":"`+leap+`"`))); err != nil {
		t.Fatal(err)
	}
	cursor := publish(t, url, cloudEvent("json", `"time":"`+leap+`"`), cloudEvent("offset", `"time":"2017-01-01T05:29:60.999+05:30"`)).Cursor
	page := send(t, "GET", base+"/v1/windows/bill?after="+cursor, "").body
	if got := gjson.Get(page, "results.#.[start,values.n]").Raw; got != `[["2016-12-01T00:00:00Z","4"]]` {
		t.Errorf("the results are %s", got)
	}
}
