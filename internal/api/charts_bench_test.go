package api_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"testing"
	"time"

	"replicator/internal/node/localmesh/meshtest"
)

// BenchmarkCharts asks what a page of charts does, of a rule with 10,000 results and of one with a million.
func BenchmarkCharts(b *testing.B) {
	base := meshtest.Start(b, "a").URL("a")
	call := func(b *testing.B, method, path, contentType string, body []byte) []byte {
		req, err := http.NewRequestWithContext(b.Context(), method, base+path, bytes.NewReader(body))
		if err != nil {
			b.Fatal(err)
		}
		req.Header.Set("Content-Type", contentType)
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			b.Fatal(err)
		}
		defer resp.Body.Close()
		text, err := io.ReadAll(resp.Body)
		if err != nil || resp.StatusCode != http.StatusOK {
			b.Fatalf("%s: %d %.300s (%v)", path, resp.StatusCode, text, err)
		}
		return text
	}
	const keys = 100
	start := time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)
	// Each event falls in 100 windows of its own, and none closes, which keeps the set-up short.
	const rule = "sliding: {size: 100m, slide: 1m}, out_of_order: 3650d, aggregates: {n: count}"
	call(b, "PUT", "/v1/rules", "application/yaml", fmt.Appendf(nil, "windows: {r10000: {stream: s10000, %s}, r1000000: {stream: s1000000, %[1]s}}", rule))
	for _, results := range []int{10_000, 1_000_000} {
		var events []byte
		for i := range results / 100 {
			at := start.Add(time.Duration(i/keys*100+99) * time.Minute)
			events = append(events, typed(fmt.Sprint(i), "t", fmt.Sprint("key", i%keys), `"time":"`+at.Format(time.RFC3339)+`"`)+"\n"...)
		}
		receipt := call(b, "POST", fmt.Sprintf("/v1/streams/s%d/events", results), ndjson, events)
		cursor := bytes.Split(receipt[bytes.Index(receipt, []byte(`"cursor"`)):], []byte(`"`))[3]
		call(b, "GET", fmt.Sprintf("/v1/digest?timeout=2m&after=%s", cursor), "", nil)

		middle := start.Add(time.Duration(results/keys/2-50) * time.Minute)
		for _, c := range []struct{ name, query, item string }{
			{"range", "?key=key50&from=" + middle.Format(time.RFC3339) + "&to=" + middle.Add(100*time.Minute).Format(time.RFC3339), `"start"`},
			{"latest", "?key=key50&order=desc&limit=100", `"start"`},
			{"keys", "/keys?limit=100", `["key`},
		} {
			b.Run(fmt.Sprintf("%s/%d", c.name, results), func(b *testing.B) {
				for b.Loop() {
					if n := bytes.Count(call(b, "GET", fmt.Sprintf("/v1/windows/r%d%s", results, c.query), "", nil), []byte(c.item)); n != 100 {
						b.Fatalf("got %d items, want 100", n)
					}
				}
			})
		}
	}
}
