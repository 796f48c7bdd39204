package dashboard_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"replicator/client"
	"replicator/internal/node/localmesh"
	"replicator/internal/node/localmesh/meshtest"
)

// hostile would run, and add an image, if a page took it for markup. It also has what ends a part of an address.
const hostile = `<img src=x onerror=alert(1)>"'/?#%`

// stage puts rules and events in a mesh, for a page to show.
type stage struct {
	t testing.TB
	*localmesh.Mesh
}

func (s stage) in(region string) *client.Client {
	s.t.Helper()
	c, err := client.New([]string{s.URL(region)}, client.WithToken("admin-secret"))
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(c.Close)
	return c
}

// apply returns once the rules are in force in all the regions.
func (s stage) apply(rules string, regions ...string) {
	s.t.Helper()
	change, err := s.in(regions[0]).ApplyRules(s.t.Context(), []byte(rules), client.ApplyOptions{})
	if err != nil {
		s.t.Fatal(err)
	}
	for _, region := range regions[1:] {
		c := s.in(region)
		meshtest.Eventually(s.t, func() error {
			got, err := c.Rules(s.t.Context())
			if err == nil && got.Version != change.Version {
				return fmt.Errorf("%s has version %d of the rules, want %d", region, got.Version, change.Version)
			}
			return err
		})
	}
}

func (s stage) publish(region, stream string, events ...client.Event) {
	s.t.Helper()
	encoded := make([]json.RawMessage, len(events))
	for i, e := range events {
		var err error
		e.Source = "/shop"
		encoded[i], err = e.Encode()
		if err != nil {
			s.t.Fatal(err)
		}
	}
	if _, err := s.in(region).Publish(s.t.Context(), stream, encoded); err != nil {
		s.t.Fatal(err)
	}
}

// seeAsText waits until an element for the selector shows hostile, and checks that no part of it became an element.
func (b *tab) seeAsText(selector string) {
	b.t.Helper()
	b.see(selector, hostile)
	if n := b.count("main img"); n > 0 {
		b.t.Errorf("users' text made %d images", n)
	}
}

// refresh spares the wait for a page's next update, which comes at once when it becomes visible.
const refresh = `document.dispatchEvent(new Event("visibilitychange"))`

// seeRefreshed is see for a page that updates seldom.
func (b *tab) seeRefreshed(selector, text string) {
	b.t.Helper()
	meshtest.Eventually(b.t, func() error {
		if shown := eval[string](b, matching+` ? "" : (`+refresh+`, "\n" + document.body.innerText)`, selector, text); shown != "" {
			return fmt.Errorf("no %s has %q; the page shows:%.3000s", selector, text, shown)
		}
		return nil
	})
}

// awaitRefresh returns once the page has asked for part twice more, and so has drawn a new answer.
func (b *tab) awaitRefresh(part string) {
	b.t.Helper()
	before := len(b.requested(part))
	meshtest.Eventually(b.t, func() error {
		eval[bool](b, refresh)
		if len(b.requested(part)) < before+2 {
			return fmt.Errorf("the page does not ask for %s again", part)
		}
		return nil
	})
}
