package dashboard_test

import (
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/base/wire"
	"replicator/internal/cli/demo/demotest"
	"replicator/internal/node/localmesh/meshtest"
)

func TestDigestsAgreeOnlyUpToWhatHasSettled(t *testing.T) {
	t.Parallel()
	const behind = 72 * time.Hour
	var status atomic.Pointer[wire.Status]
	// The links are up, since it is a peer that has yet to take this region's events.
	status.Store(statusOfSixteen(func(s *wire.Status) { s.UnsettledEvents, s.TimeInQueueSeconds = 5000, behind.Seconds() }))
	before := time.Now().UTC().Add(-behind).Format(time.DateOnly)
	b := open(t, serveStatus(t, &status), "")
	b.see("footer", "5,000 later events are not compared yet")
	day := eval[string](b, `/Agree up to (\S+)/.exec(document.querySelector("main").innerText)[1]`)
	if day != before && day != time.Now().UTC().Add(-behind).Format(time.DateOnly) {
		t.Errorf("digests agree up to %s, want %s", day, before)
	}
	status.Store(statusOfSixteen(func(*wire.Status) {}))
	b.see("footer", "All agree")

	// All has settled here, but a peer's fold stands still.
	status.Store(statusOfSixteen(func(s *wire.Status) { s.Peers[4].DigestLagSeconds = behind.Seconds() }))
	b.see("footer", "Agree up to")
	b.see("footer", "What came later is not compared yet")
}

func TestALimitedTokenIsNotToldThatThereIsNothing(t *testing.T) {
	t.Parallel()
	s := stage{t, startWithTokens(t, "eu")}
	s.apply(checkoutRules+usageRules, "eu")
	s.publish("eu", "orders", client.Event{ID: "1", Type: "order.placed", Subject: "o-1"})
	b := open(t, s.URL("eu"), "#/sagas")
	b.signIn("shop-secret")
	b.see(".empty h3", "Your token sees no instance")
	b.visit("#/windows")
	b.see(".empty h3", "Your token sees no window")
	b.visit("#/conflicts")
	b.see(".empty h3", "in your token's streams")
	b.visit("#/flow")
	b.see(".empty h3", "Your token sees no flow")
	b.visit("#/trace/orders/1")
	b.see(`[aria-label="What it touched"]`, "rules that use others are hidden")
	b.visit("#/")
	b.see("[aria-label=Alarms]", "Your token sees no alarm")
	b.see(".verdict", "Nothing that your token sees is behind")
	b.see(`[aria-label="What is behind"]`, "None of your streams is behind")
}

func TestOnlyAStreamThatIsFollowedIsLive(t *testing.T) {
	t.Parallel()
	m := meshtest.Start(t, "eu")
	c := clientOf(t, m.URL("eu"))
	placeOrders(t, c, "orders", 0, 1)
	b := open(t, m.URL("eu"), "#/streams")
	eval[bool](b, `(new MutationObserver(() => { window.wasLive ||= document.querySelector(".following") !== null; }).observe(document.body, {childList: true, subtree: true}), true)`)
	b.visit("#/streams/order")
	b.see(".tail", "No stream has this name")
	if eval[bool](b, `window.wasLive`) {
		t.Error("a stream that does not exist was shown as live")
	}
	b.shoot("tail-unknown")
	placeOrders(t, c, "order", 1, 2)
	b.see(".tail li", "o-1")
	b.see(".tail-state", "Live")

	b.allow(`net::ERR_|status of 503`)
	if err := m.Stop("eu"); err != nil {
		t.Fatal(err)
	}
	b.see(".tail-state", "Not updating")
}

func TestAPageOpenedWhileTheNodeIsDownRecovers(t *testing.T) {
	t.Parallel()
	m := meshtest.Start(t, "eu")
	b := open(t, m.URL("eu"), "")
	b.see("h1", "Everything is up to date")
	b.allow(`net::ERR_|status of 503`)
	if err := m.Stop("eu"); err != nil {
		t.Fatal(err)
	}
	b.click("nav a", "Sagas")
	b.see("main", "could not be loaded")
	if err := m.Restart("eu"); err != nil {
		t.Fatal(err)
	}
	// A script that runs while the document is replaced would fail.
	meshtest.Eventually(t, func() error {
		if len(b.requested("/v1/sagas")) == 0 {
			return errors.New("the page has not asked for the sagas")
		}
		return nil
	})
	b.see(".empty", "No saga has an instance")
}

func TestAPageWhoseFilesAreLoadedRecoversBehindAProxy(t *testing.T) {
	t.Parallel()
	s := stage{t, meshtest.Start(t, "eu")}
	s.apply(checkoutRules, "eu")
	node, err := url.Parse(s.URL("eu"))
	if err != nil {
		t.Fatal(err)
	}
	var failWith atomic.Int32
	forward := httputil.NewSingleHostReverseProxy(node)
	forward.ErrorLog = log.New(io.Discard, "", 0)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if status := int(failWith.Load()); status != 0 {
			http.Error(w, "<h1>No server is available</h1>", status)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	b := open(t, proxy.URL, "#/sagas")
	b.see(".empty", "No saga has an instance")
	b.allow(`status of (404|502)`)
	for status, prefix := range map[int32]string{http.StatusBadGateway: "a", http.StatusNotFound: "b", http.StatusOK: "c"} {
		failWith.Store(status)
		b.visit("#/sagas?prefix=" + prefix)
		b.see(".problem", "")
		failWith.Store(0)
		b.see(".empty", "starts with “"+prefix)
	}

	// An instance that this region has yet to hear of shows once it has.
	b.visit("#/sagas/checkout/o-1")
	b.see(".problem", "knows no saga")
	s.publish("eu", "orders", client.Event{Type: "order.placed", Subject: "o-1"})
	b.see(".timeline", "order.placed")
}

func TestTheDemoShowsItsCatchUp(t *testing.T) {
	t.Parallel()
	b := open(t, demotest.StartLive(t).URL("frankfurt"), "")
	const far = `[data-region="sao-paulo"]`
	b.click(far+" button", "Cut")
	b.see("h1", "frankfurt cannot hear sao-paulo")
	b.until(`Number(/([\d,]+) events wait/.exec(document.querySelector(".verdict").innerText)?.[1].replace(",", "")) > 400`)
	b.click(far+" button", "Heal")
	b.see("h1", "Catching up with sao-paulo")
	b.see(".verdict", "In about")
	b.shoot("demo-catching-up")
	b.see("h1", "Everything is up to date")
}
