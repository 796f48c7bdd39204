package cli

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestTheDebugPortRefusesWebPages(t *testing.T) {
	for _, c := range []struct {
		host, site string
		want       int
	}{
		{"127.0.0.1:6060", "", 404},
		{"[::1]:6060", "none", 404},
		{"localhost", "same-origin", 404},
		{"rebound.example:6060", "same-origin", 403},
		{"127.0.0.1:6060", "cross-site", 403},
	} {
		r, w := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+c.host+"/debug/pprof/", nil), httptest.NewRecorder()
		r.Header.Set("Sec-Fetch-Site", c.site)
		refuseWebPages(http.NotFoundHandler()).ServeHTTP(w, r)
		if w.Code != c.want {
			t.Errorf("%+v: got %d", c, w.Code)
		}
	}
}
