package api_test

import (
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
