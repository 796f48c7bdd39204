package dashboard_test

import (
	"errors"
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
}

func TestALimitedTokenIsNotToldThatThereIsNothing(t *testing.T) {
	t.Parallel()
	s := stage{t, startWithTokens(t, "eu")}
	s.apply(checkoutRules+usageRules, "eu")
	s.publish("eu", "orders", client.Event{Type: "order.placed", Subject: "o-1"})
	b := open(t, s.URL("eu"), "#/sagas")
	b.signIn("shop-secret")
	b.see(".empty h3", "Your token sees no instance")
	b.visit("#/windows")
	b.see(".empty h3", "Your token sees no window")
	b.visit("#/conflicts")
	b.see(".empty h3", "in your token's streams")
}

func TestOnlyAStreamThatIsFollowedIsLive(t *testing.T) {
	t.Parallel()
	m := meshtest.Start(t, "eu")
	c := clientOf(t, m.URL("eu"))
	placeOrders(t, c, "orders", 0, 1)
	b := open(t, m.URL("eu"), "#/streams/order")
	b.see(".tail", "No stream has this name")
	b.miss(".tail-state", "Live")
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
	b.see(".empty", "No saga has run")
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
