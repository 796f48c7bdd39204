package scenario

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"replicator/client"
)

func largeField(size int) string { return fmt.Sprintf(`{"large":%q}`, strings.Repeat("x", size)) }

// writeSmall publishes 10,000 small writes to the key k, the given number of times, and returns the last cursor.
func (u users) writeSmall(region string, times int) (cursor string) {
	for round := range times {
		var events []json.RawMessage
		for i := round * 10_000; i < (round+1)*10_000; i++ {
			events = append(events, keyedWrite(fmt.Sprint("w", i), "set", "k", fmt.Sprintf(`{"n":%d}`, i))...)
		}
		cursor = u.publish(region, "orders", events).Cursor
	}
	return cursor
}

func TestCappedSmallWritesToALargeKey(t *testing.T) {
	atEachSize(t, func(t *testing.T, times int) {
		f := startCapped(t, "a b", 300)
		f.apply("streams: {orders: {conflicts: {policy: fields, terminal: [closed]}}}")
		wantValue := func(region string, settled bool) {
			t.Helper()
			got := f.key(region, "k")
			value := gjson.ParseBytes(got.Value)
			if got.Settled != settled || value.Get("n").Int() != int64(times*10_000-1) || len(value.Get("large").Str) != 500_000 {
				t.Fatalf("%s has n = %s in %d bytes, and settled is %v", region, value.Get("n"), len(got.Value), got.Settled)
			}
		}
		f.settle(f.publish("a", "orders", keyedWrite("large", "set", "k", largeField(500_000))).Cursor)
		f.isolate("b")
		cursor := f.writeSmall("a", times)
		wantValue("a", false)
		f.isolate("")
		f.settle(cursor)
		f.signal("a", syscall.SIGKILL)
		f.serve("a")
		f.settle(cursor)
		wantValue("a", true)
		wantValue("b", true)
		replay, err := f.clients["a"].Replay(t.Context(), []byte("streams: {orders: {conflicts: {policy: fields}}}"), client.ReplayOptions{})
		must(t, err)
		if len(replay.Rules) != 1 {
			t.Errorf("the replay compared %d rules", len(replay.Rules))
		}
	})
}

func TestCappedManyLosersToALargeWinner(t *testing.T) {
	atEachSize(t, func(t *testing.T, times int) {
		f := startCapped(t, "a b", 300)
		f.apply("streams: {orders: {conflicts: {policy: last-writer-wins, terminal: [closed], compensate: {set: undo}}}}")
		f.publish("a", "orders", keyedWrite("large", "closed", "k", largeField(500_000)))
		f.settle(f.writeSmall("a", times))
		page, err := f.clients["b"].Conflicts(t.Context(), client.ConflictsQuery{Resolved: true, Limit: 1})
		must(t, err)
		digests, err := f.clients["b"].Digests(t.Context())
		must(t, err)
		if got := digests["sys.compensations"].Events; int(got) != times*10_000 || len(page.Conflicts) != 1 || len(page.Conflicts[0].Winner) < 500_000 {
			t.Errorf("there are %d compensations, or a conflict lacks its winner", got)
		}
		undos, err := f.clients["a"].Read(t.Context(), "sys.compensations", client.Query{Home: true, Types: []string{"undo"}, Limit: 2})
		must(t, err)
		if len(undos.Events) != 2 || len(gjson.GetBytes(undos.Events[1], "data.winner.data.large").Str) != 500_000 {
			t.Errorf("a page has %d compensations, or one lacks its winner", len(undos.Events))
		}
	})
}

func TestCappedManyReadersOfALargeKey(t *testing.T) {
	atEachSize(t, func(t *testing.T, times int) {
		f := startCapped(t, "a", 600)
		f.apply("streams: {orders: {conflicts: {policy: fields}}}")
		for i := range 4 {
			f.settle(f.publish("a", "orders", keyedWrite(fmt.Sprint(i), "set", "k", fmt.Sprintf(`{"f%d":%q}`, i, strings.Repeat("x", 1_000_000)))).Cursor)
		}
		// None of them reads the answer, until all have one.
		var readers sync.WaitGroup
		answers := make([]*http.Response, 80*times)
		for i := range answers {
			readers.Go(func() {
				var err error
				answers[i], err = http.Get("http://" + f.process("a").http + "/v1/streams/orders/keys/k") //nolint:bodyclose // it is closed once all have an answer
				if err != nil {
					t.Error(err)
				}
			})
		}
		readers.Wait()
		for _, answer := range answers {
			if answer == nil {
				continue
			}
			if answer.StatusCode != http.StatusOK && answer.StatusCode != http.StatusTooManyRequests {
				t.Errorf("a read ended with %d", answer.StatusCode)
			}
			must(t, answer.Body.Close())
		}
		if got := len(f.key("a", "k").Value); got < 4_000_000 {
			t.Errorf("the value has %d bytes", got)
		}
	})
}
