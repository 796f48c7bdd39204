package api_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"replicator/internal/node/localmesh/meshtest"
)

func TestALookUpByIDRefusesWhatItWouldIgnore(t *testing.T) {
	t.Parallel()
	root := meshtest.Start(t, "eu").URL("eu") + "/v1/streams/orders/recent?"
	for query, want := range map[string]int{
		"id=1": 200, "id=1&search=a": 400, "id=1&types=a": 400, "id=1&page=a": 400, "id=%ff": 400, "id=" + strings.Repeat("a", 5000): 400,
	} {
		req, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, root+query, nil)
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		resp.Body.Close()
		if resp.StatusCode != want {
			t.Errorf("%.40s: %d, want %d", query, resp.StatusCode, want)
		}
	}
}

func TestALookUpByIDReachesPastTheSearchForEachSource(t *testing.T) {
	t.Parallel()
	a := meshtest.Start(t, "a").URL("a")
	from := func(source, id string) string {
		return fmt.Sprintf(`{"specversion":"1.0","id":%q,"source":%q,"type":"t"}`, id, source)
	}
	publish(t, feedOf(a, "s"), from("/test", "7"), from("/web", "7"), from("/test", "77"))
	for i := range 34 {
		publish(t, feedOf(a, "s"), cloudEvent(fmt.Sprint("big-", i), `"data":"`+strings.Repeat("x", 1_000_000)+`"`))
	}
	publish(t, feedOf(a, "s"), from("/web", "8"), from("/phone", "7"))
	for query, want := range map[string]string{"id=7": "/phone /test /web", "id=7&limit=2": "/phone /test", "id=9": ""} {
		if got, pages := allRecent(t, "", a+"/v1/streams/s/recent?"+query, "source"); got != want || pages != 1 {
			t.Errorf("%s: got %q in %d pages, want %q in one", query, got, pages, want)
		}
	}
}
