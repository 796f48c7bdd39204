package api_test

import (
	"fmt"
	"slices"
	"testing"

	"replicator/internal/base/wire"
	"replicator/internal/node/localmesh/meshtest"
)

func TestARuleSaysWhatItLeftOut(t *testing.T) {
	base := meshtest.Start(t, "a").URL("a")
	const rules = `windows: {w: {stream: s, tumbling: 1h, idle_after: 1h, aggregates: {total: sum(data.cost)}}}`
	decoded[wire.RulesChange](t, send(t, "PUT", base+"/v1/rules", rules))
	var events []string
	for i, data := range []string{`{"cost":1}`, `{"cost":"n/a"}`, `{"cost":[]}`, `{"Cost":2}`} {
		events = append(events, cloudEvent(fmt.Sprint(i), `"data":`+data))
	}
	after := publish(t, feedOf(base, "s"), events...).Cursor
	want, unread := wire.LeftOut{Rejected: 2}, []string{"data.cost"}
	if page := decoded[wire.Windows](t, send(t, "GET", base+"/v1/windows/w?after="+after, "")); page.LeftOut != want || !slices.Equal(page.Unread, unread) {
		t.Errorf("the page has %+v and %q", page.LeftOut, page.Unread)
	}
	var shown []wire.Watermark
	for range 1000 { // a status does not wait for a fold that is in a step
		shown = decoded[wire.Status](t, send(t, "GET", base+"/v1/status", "")).Watermarks
		if len(shown) == 1 && shown[0].LeftOut != nil && *shown[0].LeftOut == want && slices.Equal(shown[0].Unread, unread) {
			return
		}
	}
	t.Errorf("the status has %+v", shown)
}
