package cli

import (
	"fmt"
	"strings"
	"testing"

	"replicator/client"
	"replicator/internal/node/localmesh/meshtest"
)

func TestTailOrdersFiltersAndResumesInAnyRegion(t *testing.T) {
	mesh := meshtest.Start(t, "a", "b")
	a, b := mesh.URL("a"), mesh.URL("b")
	c, err := client.New([]string{a})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	p := c.NewPublisher("s", client.PublisherOptions{Ack: client.AckAll})
	for i := range 5 {
		if err := p.Add(t.Context(), client.Event{Source: "/test", Type: fmt.Sprint("t", i%2), Subject: fmt.Sprint("key", i)}); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := p.Close(t.Context()); err != nil {
		t.Fatal(err)
	}

	tail := func(want string, args ...string) (stderr string) {
		t.Helper()
		stdout, stderr := invoke(t, 0, append([]string{"tail", "s"}, args...)...)
		got := ""
		for _, rest := range strings.Split(stdout, "key")[1:] {
			got += rest[:1]
		}
		if got != want {
			t.Errorf("tail %q printed events %s, not %s:\n%s", args, got, want, stdout)
		}
		return stderr
	}
	tail("01234", "--server", a, "--order", "settled", "--limit", "5")
	tail("01234", "--server", b, "--order", "settled", "--limit", "5", "--json")
	tail("13", "--server", b, "--types", "t1", "--follow=false")
	hint := strings.Fields(tail("01", "--server", a, "--limit", "2"))
	tail("234", "--server", b, "--follow=false", hint[len(hint)-1])
	tail("012", "--server", a, "--consumer", "me", "--limit", "3")
	tail("34", "--server", a, "--consumer", "me", "--follow=false")

	v, _ := invokeJSON[verdict](t, 0, "verify", "--server", a+","+b)
	if v.Result != "equal" || v.Regions[0].Events != 5 {
		t.Errorf("verify gave %+v", v)
	}
	stdout, _ := invoke(t, 0, "status", "--server", b)
	mustHaveValue(t, stdout, "Members", "a, b")
	mustContain(t, stdout, "PEER")
}
