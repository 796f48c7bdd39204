package api_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"replicator/internal/base/wire"
	"replicator/internal/node/localmesh/meshtest"
)

func TestALimitedTokenSeesOnlyItsOwnQueues(t *testing.T) {
	t.Parallel()
	m, _ := startGuarded(t, "east", "west")
	base := m.URL("east")
	decoded[any](t, as(t, "admin", "PUT", base+"/v1/rules", "streams: {mine: {freshness: 1ms}, secret: {freshness: 1ms}}"))
	m.Partition("east", "west")
	meshtest.Eventually(t, func() error {
		if all := as(t, "read", "GET", base+"/v1/status", "").body; !strings.Contains(all, `"stream":"secret"`) {
			return fmt.Errorf("got %s", all)
		}
		return nil
	})
	for _, path := range []string{"/v1/status", "/v1/queues", "/v1/streams"} {
		if a := as(t, "mine", "GET", base+path, ""); strings.Contains(a.body, "secret") || !strings.Contains(a.body, `"mine"`) {
			t.Errorf("%s: %s", path, a.body)
		}
	}
	if folds := decoded[wire.Queues](t, as(t, "mine", "GET", base+"/v1/queues?kind=fold&limit=1", "")); folds.Queues[0].Stream != "mine" || folds.Next != "" {
		t.Errorf("got %+v", folds)
	}
	wantProblem(t, as(t, "mine", "GET", base+"/v1/queues?stream=secret", ""), http.StatusForbidden, "limited to mine")
	for query, want := range map[string]string{"queues?kind=x": "use one of source, link", "queues?page=x": "`page`", "streams?page=!": "`page`", "streams?limit=0": "limit"} {
		wantProblem(t, as(t, "read", "GET", base+"/v1/"+query, ""), http.StatusBadRequest, want)
	}
}
