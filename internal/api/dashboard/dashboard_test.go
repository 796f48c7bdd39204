package dashboard_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestOnlyTheFilesAreOpen(t *testing.T) {
	t.Parallel()
	url := startWithTokens(t, "eu").URL("eu")
	fetch := func(path, etag string) (int, http.Header, string) {
		t.Helper()
		req, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, url+path, nil)
		req.Header.Set("If-None-Match", etag)
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		body, _ := io.ReadAll(resp.Body)
		return resp.StatusCode, resp.Header, string(body)
	}
	for path, kind := range map[string]string{"/": "text/html", "/assets/main.js": "text/javascript", "/assets/pages/overview.css": "text/css", "/assets/icon.svg": "image/svg+xml"} {
		status, header, body := fetch(path, "")
		policy := header.Get("Content-Security-Policy")
		if status != 200 || body == "" || !strings.HasPrefix(header.Get("Content-Type"), kind) || !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s: %d with %v", path, status, header)
		}
		status, _, _ = fetch(path, header.Get("ETag"))
		if status != http.StatusNotModified {
			t.Errorf("%s with its ETag: %d", path, status)
		}
	}
	for path, want := range map[string]int{"/assets/": 404, "/assets/pages": 404, "/assets/none.js": 404, "/assets/..%2Findex.html": 404, "/v1/caller": 401, "/other": 401} {
		if status, _, _ := fetch(path, ""); status != want {
			t.Errorf("%s: got %d, want %d", path, status, want)
		}
	}
}
