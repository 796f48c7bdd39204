package scenario

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"replicator/client"
)

func TestCappedJoinOfOneHotKey(t *testing.T) {
	atEachSize(t, func(t *testing.T, times int) {
		f := startCapped(t, "a", 400)
		f.apply("joins: {j: {left: {stream: s, types: [l]}, right: {stream: s, types: [r]}, within: 1m, idle_after: 1h}}")
		side := func(kind, key string, count, pad int) (list []json.RawMessage) {
			for i := range count {
				list = append(list, fmt.Appendf(nil, `{"specversion":"1.0","id":"%s%s%d","source":"test","type":%[1]q,"subject":%[2]q,"time":"2025-01-01T00:00:00Z","data":%[4]q}`,
					kind, key, i, strings.Repeat("x", pad)))
			}
			return list
		}
		f.publish("a", "s", append(side("l", "many", 250, 0), side("r", "many", 250*times, 0)...))
		f.publish("a", "s", append(side("l", "large", 30, 0), side("r", "large", times, 900<<10)...))
		f.publish("a", "s", append(side("l", "last", 1, 0), side("r", "last", 1, 0)...))
		pairs, last, cursor := 0, "", ""
		for last != "last" {
			f.eventually(func() error {
				page, err := f.clients["a"].Read(t.Context(), "join.j", client.Query{Cursor: cursor, Limit: 10_000})
				must(t, err)
				cursor, pairs = page.Cursor, pairs+len(page.Events)
				if len(page.Events) > 0 {
					var e struct{ Subject string }
					must(t, json.Unmarshal(page.Events[len(page.Events)-1], &e))
					last = e.Subject
				}
				return unless(len(page.Events) > 0, "the join stands at %d pairs", pairs)
			})
		}
		if want := (250*250+30)*times + 1; pairs != want {
			t.Errorf("got %d pairs, want %d", pairs, want)
		}
	})
}

func TestCappedReplayOfAJoinOfLargeEvents(t *testing.T) {
	atEachSize(t, func(t *testing.T, times int) {
		f := startCapped(t, "a", 300)
		f.publish("a", "s", keyedWrite("large", "l", "k", largeField(900_000)))
		var small []json.RawMessage
		for i := range 1000 * times {
			small = append(small, keyedWrite(fmt.Sprint(i), "r", "k", "{}")...)
		}
		f.settle(f.publish("a", "s", small).Cursor)
		document := "joins: {j: {left: {stream: s, types: [l]}, right: {stream: s, types: [r]}, within: 1h}}"
		replay, err := f.clients["a"].Replay(t.Context(), []byte(document), client.ReplayOptions{Limit: 1})
		must(t, err)
		got := replay.Rules[0]
		if left := gjson.GetBytes(got.Differences[0].Proposed, "left.data.large"); int(got.Added) != len(small) || len(left.Str) != 900_000 {
			t.Errorf("%d pairs are added, and the first has %d bytes on the left", got.Added, len(left.Str))
		}
	})
}
