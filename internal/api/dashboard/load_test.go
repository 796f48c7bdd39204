package dashboard_test

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"strconv"
	"testing"

	"github.com/chromedp/chromedp"

	"replicator/client"
	"replicator/internal/node/localmesh/meshtest"
)

var (
	largeStreams = flag.Int("streams", 1000, "the streams in the large case of BenchmarkLoadingPages")
	largeResults = flag.Int("results", 1_000_000, "the window results in the large case of BenchmarkLoadingPages")
)

// loadKeys share the results, so the large case has long histories as well as many keys.
const loadKeys = 100

// BenchmarkLoadingPages times a page from navigation until its data is drawn. Compare the
// large case with the small one, which has just enough to fill each page.
func BenchmarkLoadingPages(b *testing.B) {
	tab, closeTab := chromedp.NewContext(startBrowser(b), chromedp.WithNewBrowserContext())
	b.Cleanup(closeTab)
	// The tab lives as long as the context of its first call.
	if err := chromedp.Do(tab); err != nil {
		b.Fatal(err)
	}
	for _, size := range []struct {
		name             string
		streams, results int
	}{{"small", 100, 30 * loadKeys}, {"large", *largeStreams, *largeResults}} {
		b.Run(size.name, func(b *testing.B) {
			origin := startLoaded(b, size.streams, size.results)
			for _, page := range []struct{ name, fragment, drawn string }{
				{"streams", "#/streams", `a[href^="#/streams/stream-"]`},
				{"windows", "#/windows/usage", ".tiles .bar"},
				{"key", "#/windows/usage?key=key-42", "td .number"},
			} {
				b.Run(page.name, func(b *testing.B) { benchmarkPage(tab, b, origin+"/"+page.fragment, page.drawn) })
			}
		})
	}
}

func benchmarkPage(tab context.Context, b *testing.B, address, drawn string) {
	b.Helper()
	wait := script(`(async () => {
		while (!document.querySelector(%s)) await new Promise(requestAnimationFrame);
		await new Promise(requestAnimationFrame);
		const calls = performance.getEntriesByType("resource").filter((r) => r.name.includes("/v1/"));
		return [document.querySelectorAll("*").length, calls.length, calls.reduce((sum, r) => sum + r.decodedBodySize, 0),
			Math.max(...calls.map((r) => r.responseEnd - r.requestStart))];
	})()`, []any{drawn})
	load := func() []float64 {
		ctx, cancel := context.WithTimeout(tab, meshtest.Patience)
		defer cancel()
		// Going from one fragment to another would not load the page again.
		if err := chromedp.Do(ctx, chromedp.Navigate("about:blank"), chromedp.Navigate(address)); err != nil {
			b.Fatal(err)
		}
		counts, err := chromedp.Run(ctx, chromedp.Evaluate[[]float64](wait, chromedp.EvalAwaitPromise))
		if err != nil {
			b.Fatalf("wait for %s at %s: %v", drawn, address, err)
		}
		return counts
	}
	counts := load() // fills the browser's cache
	for b.Loop() {
		counts = load()
	}
	for i, unit := range []string{"elements", "calls", "answer-bytes", "slowest-call-ms"} {
		b.ReportMetric(counts[i], unit)
	}
}

// startLoaded returns the address of a region once all its results have settled.
func startLoaded(b *testing.B, streams, results int) string {
	b.Helper()
	s := stage{b, meshtest.Start(b, "eu")}
	s.apply(usageRules, "eu")
	eu := s.in("eu")
	for i := range streams {
		publisher := eu.NewPublisher(fmt.Sprint("stream-", i), client.PublisherOptions{})
		err := publisher.Add(b.Context(), client.Event{Source: "/load", Type: "first"})
		if _, closing := publisher.Close(b.Context()); cmp.Or(err, closing) != nil {
			b.Fatal(err, closing)
		}
	}
	publisher := eu.NewPublisher("usage", client.PublisherOptions{})
	for i := range results {
		e := usageAt(i/loadKeys, strconv.Itoa(i), fmt.Sprint("key-", i%loadKeys), strconv.Itoa(i%97))
		e.Source = "/load"
		if err := publisher.Add(b.Context(), e); err != nil {
			b.Fatal(err)
		}
	}
	if _, err := publisher.Close(b.Context()); err != nil {
		b.Fatal(err)
	}
	// The fold may need longer than one wait allows, so each wait is only for progress.
	for closed := uint64(0); closed != uint64(results); {
		meshtest.Eventually(b, func() error {
			digests, err := eu.Digests(b.Context())
			if err != nil {
				return err
			} else if digests["window.usage"].Events == closed {
				return fmt.Errorf("%d of %d windows have closed", closed, results)
			}
			closed = digests["window.usage"].Events
			return nil
		})
	}
	return s.URL("eu")
}
