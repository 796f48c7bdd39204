package api_test

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"replicator/internal/base/wire"
	"replicator/internal/node/localmesh/meshtest"
)

// allRecent follows next to the end, and returns one attribute of each event.
func allRecent(t *testing.T, token, url, path string) (values string, pages int) {
	t.Helper()
	var all []string
	for next, more := "", true; more; more, pages = next != "", pages+1 {
		page := decoded[wire.Recent](t, as(t, token, "GET", url+"&page="+next, ""))
		for _, e := range page.Events {
			all = append(all, gjson.GetBytes(e, path).Str)
		}
		next = page.Next
	}
	return strings.Join(all, " "), pages
}

func TestRecentPagesBackwardAndGivesTwinsOnce(t *testing.T) {
	t.Parallel()
	m := meshtest.Start(t, "a", "b")
	a, b := m.URL("a"), m.URL("b")
	m.Partition("a", "b")
	publish(t, feedOf(a, "s"), cloudEvent("1"), cloudEvent("2", `"data":"S\u00c3O \"Paulo\""`), cloudEvent("3", `"data":"são <b>"`))
	publish(t, feedOf(a, "other"), cloudEvent("9"))
	cursor := publish(t, feedOf(b, "s"), cloudEvent("2"), typed("4", "rare", "k")).Cursor
	m.Heal()
	cursor = publish(t, feedOf(a, "s")+"?after="+cursor, cloudEvent("5")).Cursor

	for query, want := range map[string]string{
		"limit=1": "5 4 3 2 1", "limit=2": "5 4 3 2 1", "types=rare": "4", "search=nothing": "",
		"search=" + url.QueryEscape("SÃo"): "3 2", "search=" + url.QueryEscape(`o "paulo`): "2", "search=" + url.QueryEscape("<B>"): "3", "search=.*": "",
	} {
		if got, _ := allRecent(t, "", a+"/v1/streams/s/recent?"+query, "id"); got != want {
			t.Errorf("%s: got %q, want %q", query, got, want)
		}
	}
	if got, _ := allRecent(t, "", b+"/v1/streams/s/recent?limit=2&after="+cursor, "id"); got != "5 3 1 4 2" {
		t.Errorf("in the live order of b: got %q", got)
	}
	if got := send(t, "GET", a+"/v1/streams/empty/recent", "").body; got != `{"events":[],"next":""}`+"\n" {
		t.Errorf("an empty stream: %s", got)
	}
	next := decoded[wire.Recent](t, send(t, "GET", a+"/v1/streams/s/recent?limit=1", "")).Next
	wantProblem(t, send(t, "GET", a+"/v1/streams/other/recent?page="+next, ""), 400, "page")
	wantProblem(t, send(t, "GET", a+"/v1/streams/s/recent?page="+cursor, ""), 400, "page")
	wantProblem(t, send(t, "GET", a+"/v1/streams/s/recent?search="+strings.Repeat("x", 1025), ""), 400, "at most 1024")
}

func TestASearchStopsAtItsBoundAndGoesOn(t *testing.T) {
	t.Parallel()
	a := meshtest.Start(t, "a").URL("a")
	publish(t, feedOf(a, "quiet"), cloudEvent("q"))
	publish(t, feedOf(a, "s"), cloudEvent("needle"))
	for i := range 40 {
		publish(t, feedOf(a, "s"), cloudEvent(fmt.Sprint(i), `"data":"`+strings.Repeat("x", 1_000_000)+`"`))
	}
	if got, pages := allRecent(t, "", a+"/v1/streams/s/recent?search=needle", "id"); got != "needle" || pages != 2 {
		t.Errorf("got %q in %d pages", got, pages)
	}
	if got, pages := allRecent(t, "", a+"/v1/streams/quiet/recent?", "id"); got != "q" || pages != 1 {
		t.Errorf("the quiet stream: got %q in %d pages", got, pages)
	}
	// It lies beyond the search, but its source is among those met.
	if got := traced(t, a, "s", "id=needle"); got.Source != "/test" || len(got.Notes) != 2 {
		t.Errorf("got source %q with notes %q; want both searches to say that they stopped", got.Source, got.Notes)
	}
}

func TestRecentOfASharedStreamShowsALimitedTokenItsPart(t *testing.T) {
	t.Parallel()
	m, _ := startGuarded(t, "a")
	a := m.URL("a")
	decoded[any](t, as(t, "admin", "PUT", a+"/v1/rules", "streams: {mine: {conflicts: {policy: manual}}, elsewhere: {conflicts: {policy: manual}}}\n"+
		"windows: {w: {stream: mine, tumbling: 1m, aggregates: {n: sum(data.n)}}}"))
	var events, want []string
	for i := range 300 {
		events, want = append(events, cloudEvent(fmt.Sprint(i), `"subject":"k"`, `"data":{"n":"many"}`)), append(want, fmt.Sprint(i))
	}
	slices.Reverse(want)
	cursor := decoded[wire.Receipt](t, send(t, "POST", feedOf(a, "mine"), strings.Join(events, "\n"), "Content-Type", ndjson, "Authorization", "Bearer admin")).Cursor
	rejected := a + "/v1/streams/sys.rejected/recent?limit=170&after=" + cursor
	if got, _ := allRecent(t, "mine", rejected, "causationid"); got != strings.Join(want, " ") {
		t.Errorf("got %.200q", got)
	}
	if got := as(t, "foreign", "GET", rejected, "").body; got != `{"events":[],"next":""}`+"\n" {
		t.Errorf("another token got %.200s", got)
	}
	id, _ := allRecent(t, "mine", rejected+"&search=%22causationid%22:%227%22", "id")
	if got := decoded[wire.Trace](t, as(t, "mine", "GET", a+"/v1/streams/sys.rejected/trace?id="+id, "")); linked(got.Causes) != "mine/t" {
		t.Errorf("causes: %+v", got.Causes)
	}
	wantProblem(t, as(t, "foreign", "GET", a+"/v1/streams/sys.rejected/trace?id="+id, ""), 404, "has no event")
}
