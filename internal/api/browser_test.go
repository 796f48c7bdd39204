package api_test

import (
	"net/http"
	"strings"
	"testing"

	"replicator/internal/api"
	"replicator/internal/node"
	"replicator/internal/node/localmesh/meshtest"
)

func TestWebPagesCannotUseANodeWithoutTokens(t *testing.T) {
	t.Parallel()
	guarded, _ := startGuarded(t, "a")
	plain := meshtest.Start(t, "a").URL("a")
	trusting := meshtest.StartTuned(t, func(o *node.Options) { o.Config.Insecure = true }, "a").URL("a")
	underName := func(host, method, url string) int {
		req, _ := http.NewRequestWithContext(t.Context(), method, url, nil)
		req.Host, req.Header = host, http.Header{"Origin": {"http://" + host}, "Authorization": {"Bearer read"}}
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		return resp.StatusCode
	}
	for _, route := range api.Routes() {
		method, path, _ := strings.Cut(route, " ")
		if got := underName("rebound.example:7100", method, plain+path); got != 403 {
			t.Errorf("%s under a foreign name gives %d", route, got)
		}
		if admitted[route] != everybody {
			wantProblem(t, send(t, method, plain+path, "", "Origin", "https://page.example"), 403, "origin")
			wantProblem(t, send(t, method, trusting+path, "", "Sec-Fetch-Site", "cross-site"), 403, "origin")
		}
	}
	for _, c := range []struct {
		base, host string
		want       int
	}{
		{plain, "localhost:7100", 200}, {plain, "LOCALHOST.", 200}, {plain, "[::1]:7100", 200}, {plain, "[::1]", 200}, {plain, "a.localhost", 200},
		{plain, "localhost.example", 403}, {plain, "127.0.0.1.example", 403}, {plain, "notlocalhost", 403},
		{trusting, "events.example:7100", 200}, {guarded.URL("a"), "events.example", 200},
	} {
		if got := underName(c.host, "GET", c.base+"/v1/status"); got != c.want {
			t.Errorf("Host %s gives %d, want %d", c.host, got, c.want)
		}
	}
}
