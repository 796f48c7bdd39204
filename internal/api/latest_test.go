package api_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"replicator/internal/base/wire"
	"replicator/internal/node/localmesh/meshtest"
)

func TestDescendingResultsAreTheAscendingInReverse(t *testing.T) {
	t.Parallel()
	m := meshtest.Start(t, "a", "b")
	a := m.URL("a")
	decoded[any](t, send(t, "PUT", a+"/v1/rules", `windows:
  minute: {stream: s, tumbling: 1m, aggregates: {n: count}}
  slide: {stream: s, sliding: {size: 10m, slide: 5m}, aggregates: {n: count}}
  visit: {stream: s, session: 90s, aggregates: {n: count}}`))
	rng := rand.New(rand.NewPCG(1, 0))
	put := func(round string, keys ...string) string {
		var events []string
		for i := range 60 {
			// Dense runs, with years between some of them.
			at := time.Date(1960+30*rng.IntN(3), 1, 1, 0, 0, rng.IntN(3600), 0, time.UTC)
			events = append(events, typed(fmt.Sprint(round, i), "t", keys[i%len(keys)], `"time":"`+at.Format(time.RFC3339)+`"`))
		}
		return publish(t, feedOf(a, "s"), events...).Cursor
	}
	decoded[any](t, send(t, "GET", a+"/v1/digest?after="+put("settled", "k", "k", "k2", "j"), ""))
	m.Partition("a", "b")
	put("provisional", "k", "k3")

	results := func(url string) (all []string) {
		for next, more := "", true; more; more = next != "" {
			page := decoded[wire.Windows](t, send(t, "GET", url+"&page="+next, ""))
			for _, r := range page.Results {
				all = append(all, fmt.Sprint(r.Key, r.Start, r.End, string(r.Values), r.Settled))
			}
			next = page.Next
		}
		return all
	}
	for _, name := range []string{"minute", "slide", "visit"} {
		for _, span := range []string{"", "&from=1960-01-01T00:20:30Z&to=2020-01-01T00:30:00Z"} {
			url := a + "/v1/windows/" + name + "?key=k" + span
			want := results(url)
			slices.Reverse(want)
			for _, limit := range []string{"3", "1000"} {
				if got := results(url + "&order=desc&limit=" + limit); !slices.Equal(got, want) || len(got) < 10 {
					t.Errorf("%s%s by %s: got\n%q\nwant\n%q", name, span, limit, got, want)
				}
			}
		}
	}
	wantProblem(t, send(t, "GET", a+"/v1/windows/minute?order=desc", ""), 400, "reads one key")

	keys := func(query string) wire.WindowKeys {
		return decoded[wire.WindowKeys](t, send(t, "GET", a+"/v1/windows/minute/keys?"+query, ""))
	}
	first := keys("prefix=k&limit=2")
	wantText(t, "all keys", keys(""), "{[subject] [[j] [k] [k2] [k3]] }")
	wantText(t, "two pages", fmt.Sprint(first.Keys, keys("prefix=k&page="+first.Next).Keys), "[[k] [k2]] [[k3]]")
	wantProblem(t, send(t, "GET", a+"/v1/windows/none/keys", ""), 404, "no window none")
}
