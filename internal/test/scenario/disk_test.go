package scenario

import (
	"net/http"
	"os"
	"testing"

	"replicator/client"
)

func TestACursorFromARegionsOwnFutureIsRefused(t *testing.T) {
	m := start(t, "a")
	m.publish("a", "s", events("kept"))
	must(t, m.Stop("a"))
	backup := t.TempDir()
	must(t, os.CopyFS(backup, os.DirFS(m.DataDir("a"))))
	must(t, m.Restart("a"))
	// Ticks take numbers too: these are more than the region can make up for during the test.
	receipt := m.publish("a", "s", events(numbered("lost", 1000)...))
	m.converge(1001)
	_, live := m.read("a", "s", client.Query{})
	_, settled := m.read("a", "s", client.Query{Settled: true})

	must(t, m.Stop("a"))
	must(t, os.RemoveAll(m.DataDir("a")))
	must(t, os.CopyFS(m.DataDir("a"), os.DirFS(backup)))
	must(t, m.Restart("a"))
	for _, q := range []client.Query{{Cursor: live}, {Cursor: settled, Settled: true}, {After: receipt.Cursor}} {
		_, err := m.clients["a"].Read(t.Context(), "s", q)
		wantRefusal(t, err, 400, "put back")
	}
	wantIDs(t, "without a cursor", m.ids("a", "s", client.Query{}), "kept")
}

func (m *mesh) ready(region string, want int) error {
	req, err := http.NewRequestWithContext(m.t.Context(), http.MethodGet, m.URL(region)+"/readyz", nil)
	must(m.t, err)
	resp, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	must(m.t, err)
	defer resp.Body.Close()
	return unless(resp.StatusCode == want, "/readyz of %s gives %d, want %d", region, resp.StatusCode, want)
}

func TestAHungFsyncIsLoudAndReadsGoOn(t *testing.T) {
	d := disks{}
	m := start(t, "a", d.tune)
	m.apply(lastWriterWins)
	m.settle(m.publish("a", "orders", keyedWrite("before", "placed", "k", "")).Cursor)
	must(t, m.ready("a", 200))
	held, release := holdSync(t, d["a"], "payments")
	hung := make(chan error, 1)
	go func() {
		_, err := m.clients["a"].Publish(t.Context(), "payments", events("x"))
		hung <- err
	}()
	<-held
	m.hurry(m.alarmed("a", "disk-stalled", "waiting for the disk of a"))
	must(t, m.ready("a", 503))
	_, err := m.clients["a"].Publish(t.Context(), "orders", keyedWrite("refused", "changed", "k", ""))
	wantRefusal(t, err, 503, "use another region")
	for _, settled := range []bool{false, true} {
		wantIDs(t, "read during the stall", m.ids("a", "orders", client.Query{Settled: settled}), "before")
	}
	wantIDs(t, "keys during the stall", m.keys("a", client.KeysQuery{}), "k before true")

	release <- nil
	must(t, <-hung)
	m.eventually(m.healthy)
	must(t, m.ready("a", 200))
	m.converge(2)
}
