package api_test

import (
	"fmt"
	"testing"

	"replicator/internal/base/wire"
	"replicator/internal/node/localmesh/meshtest"
)

func TestChangesAndResolutionsNameTheirAuthors(t *testing.T) {
	t.Parallel()
	m, _ := startGuarded(t, "a", "b", "c")
	a, b := m.URL("a"), m.URL("b")
	decoded[any](t, as(t, "admin", "PUT", a+"/v1/rules", "streams: {mine: {conflicts: {policy: manual}}}"))
	m.Isolate("a")
	for _, region := range []string{"a", "b"} {
		decoded[any](t, as(t, "write", "POST", feedOf(m.URL(region), "mine"), cloudEvent(region, `"subject":"k"`)))
	}
	m.Heal()
	var conflict string
	meshtest.Eventually(t, func() error {
		for _, c := range decoded[wire.Conflicts](t, as(t, "mine", "GET", a+"/v1/conflicts", "")).Conflicts {
			conflict = "/v1/conflicts/" + c.ID
			return nil
		}
		return fmt.Errorf("no conflict")
	})
	resolved := decoded[wire.Resolved](t, as(t, "mine", "POST", a+conflict+"/resolution", `{"choose":"b"}`))
	if c := decoded[wire.Conflict](t, as(t, "read", "GET", b+conflict+"?after="+resolved.Cursor, "")); c.ResolvedBy != "mine" || c.Reason != "resolution" {
		t.Errorf("got %+v", c)
	}
	if got := as(t, "read", "GET", b+"/v1/rules", "").header.Get("Rules-Author"); got != "admin" {
		t.Errorf("the rules are by %q", got)
	}

	decoded[any](t, as(t, "admin", "POST", b+"/v1/members/removal", `{"regions":["c"]}`))
	decoded[any](t, as(t, "admin", "POST", b+"/v1/members", `{"region":"d","addresses":["`+m.Address("d")+`"]}`))
	if err := m.Restart("b"); err != nil {
		t.Fatal(err)
	}
	for _, base := range []string{a, b} {
		meshtest.Eventually(t, func() error {
			got := ""
			for page := "1"; page != ""; {
				changes := decoded[wire.Changes](t, as(t, "read", "GET", base+"/v1/changes?limit=2&page="+page, ""))
				for _, c := range changes.Changes {
					got += fmt.Sprintf("%d %s %s by %s in %s; ", c.Number, c.Kind, c.Subject, c.Author, c.Region)
				}
				page = changes.Next
			}
			if got != "1 rules 1 by admin in a; 2 region-removed c by admin in b; 3 region-added d by admin in b; " {
				return fmt.Errorf("the changes are %s", got)
			}
			return nil
		})
	}
}
