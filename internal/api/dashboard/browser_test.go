package dashboard_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"replicator/internal/node/localmesh/meshtest"
	"replicator/internal/test/testenv"
)

var screenshots = flag.String("screenshots", "", "a `directory` for pictures of the pages: wide and narrow, light and dark")

// browser is shared by all tests, and started by the first that needs it.
var browser struct {
	once sync.Once
	ctx  context.Context
	stop func()
	err  error
}

func TestMain(m *testing.M) {
	m.Run()
	if browser.stop != nil {
		browser.stop()
	}
}

func startBrowser(t testing.TB) context.Context {
	t.Helper()
	var path string
	for _, name := range []string{os.Getenv("REPLICATOR_CHROMIUM"), "chromium", "chromium-browser", "google-chrome"} {
		path, _ = exec.LookPath(name)
		if path != "" {
			break
		}
	}
	if path == "" {
		testenv.Missing(t, "needs Chromium: install the package chromium, or set REPLICATOR_CHROMIUM to the program")
	}
	browser.once.Do(func() {
		options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WSURLReadTimeout(meshtest.Patience),
			chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
			chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
			// Chromium does not start as root with its sandbox.
			chromedp.Flag("no-sandbox", os.Geteuid() == 0))
		allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
		browser.ctx, _ = chromedp.NewContext(allocator)
		browser.stop = func() {
			_ = chromedp.Cancel(browser.ctx) // release kills what is left
			release()
		}
		browser.err = chromedp.Do(browser.ctx)
	})
	if browser.err != nil {
		t.Fatalf("start %s: %v", path, browser.err)
	}
	return browser.ctx
}

// tab is one visitor of a node's dashboard. The test fails if its console has
// an error that was not allowed, or if it asks anything of another origin.
type tab struct {
	t      *testing.T
	ctx    context.Context
	origin string

	mu       sync.Mutex
	faults   []string
	allowed  []*regexp.Regexp
	requests []string
}

// open shows a page, such as "#/streams", of the node at origin. Its tab closes before a mesh that was started earlier.
func open(t *testing.T, origin, fragment string) *tab {
	t.Helper()
	b := &tab{t: t, origin: origin}
	ctx, closeTab := chromedp.NewContext(startBrowser(t), chromedp.WithNewBrowserContext(), chromedp.WithListener(b.hear))
	b.ctx = ctx
	t.Cleanup(func() {
		closeTab()
		b.mu.Lock()
		defer b.mu.Unlock()
		for _, fault := range b.faults {
			if !slices.ContainsFunc(b.allowed, func(r *regexp.Regexp) bool { return r.MatchString(fault) }) {
				t.Errorf("in the browser: %s", fault)
			}
		}
	})
	// The tab lives as long as the context of its first call.
	if _, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true}); err != nil {
		t.Fatal(err)
	}
	b.do(chromedp.EmulateViewport(wide, 800), chromedp.Navigate(origin+"/"+fragment))
	return b
}

func (b *tab) hear(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		path, own := strings.CutPrefix(e.Request.URL, b.origin+"/")
		b.requests = append(b.requests, "/"+path)
		if !own {
			b.faults = append(b.faults, "a request to another origin: "+e.Request.URL)
		}
	case *runtime.EventExceptionThrown:
		text := e.ExceptionDetails.Text
		if thrown := e.ExceptionDetails.Exception; thrown != nil {
			text += " " + thrown.Description
		}
		b.faults = append(b.faults, text)
	case *runtime.EventConsoleAPICalled:
		text := fmt.Sprintf("console.%s:", e.Type)
		for _, arg := range e.Args {
			text += " " + string(arg.Value) + arg.Description
		}
		b.faults = append(b.faults, text)
	case *log.EventEntryAdded:
		if e.Entry.Level == "error" {
			b.faults = append(b.faults, e.Entry.Text+" "+e.Entry.URL)
		}
	}
}

// allow names console errors that the test provokes, such as "status of 401".
func (b *tab) allow(pattern string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.allowed = append(b.allowed, regexp.MustCompile(pattern))
}

// requested returns the paths, with their queries, that the tab has asked for and that contain part.
func (b *tab) requested(part string) []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(b.requests), func(path string) bool { return !strings.Contains(path, part) })
}
