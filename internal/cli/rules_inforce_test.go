package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"replicator/internal/node/localmesh/meshtest"
	"replicator/internal/rules"
)

func TestPublishReadsRulesInForceThatArePastTheBudget(t *testing.T) {
	document := "streams:\n"
	for i := range 7 {
		document += fmt.Sprintf("  s%d: {schema: {pattern: '%s'}}\n", i, strings.Repeat("a{1000}", 40))
	}
	document += "windows: {bill: {stream: s, tumbling: 1h, aggregates: {cost: sum(data.cost)}}}"
	accepted, err := rules.Parse("rules", []byte(document), rules.Options{InForce: true})
	if err != nil {
		t.Fatal(err)
	}
	region, err := url.Parse(meshtest.Start(t, "a").URL("a"))
	if err != nil {
		t.Fatal(err)
	}
	// Only the first release accepted such rules, so this server stands in for a region that has them.
	mux := http.NewServeMux()
	mux.Handle("/", httputil.NewSingleHostReverseProxy(region))
	mux.HandleFunc("GET /v1/rules", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Rules-Version", "1")
		_, _ = w.Write(accepted.Canonical())
	})
	server := httptest.NewServer(mux)
	defer server.Close()
	_, stderr := invoke(t, 1, "publish", "s", fileToPublish(t, "k,amount\na,1\n"), "--type", "t", "--server", server.URL)
	mustContain(t, stderr, "windows.bill")
}
