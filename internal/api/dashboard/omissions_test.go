package dashboard_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"replicator/internal/api/dashboard"
	"replicator/internal/node/localmesh/meshtest"
)

// The answers are fixed, so that a path can be hostile and a rule can have no result at all.
func TestWhatARuleLeftOutIsShownEvenWithoutResults(t *testing.T) {
	t.Parallel()
	missed := fmt.Sprintf(`"left_out": {"rejected": 2, "late": 1}, "unread": ["data.cost", %q]`, hostile)
	mux := http.NewServeMux()
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, r *http.Request) { dashboard.ServePage(w, r, false) })
	mux.HandleFunc("/assets/{file...}", func(w http.ResponseWriter, r *http.Request) { dashboard.ServeAsset(w, r, r.PathValue("file")) })
	for path, answer := range map[string]string{
		"/v1/caller": `{"name": "", "role": "admin"}`,
		"/v1/status": `{"region": "eu", "members": ["eu"], "peers": [], "computing": [], "waiting_for": [], "alarms": [], "watermarks": [
			{"rule": "windows.bill", "watermark": null, "held_by": [], "members": [], ` + missed + `},
			{"rule": "windows.sound", "watermark": null, "held_by": [], "members": [], "left_out": {"rejected": 0, "late": 0}, "unread": []}]}`,
		"/v1/rules":             `{"windows": {"bill": {"stream": "usage", "aggregates": {"cost": "sum(data.cost)"}}}}`,
		"/v1/windows/bill/keys": `{"keys": [], "next": ""}`,
		"/v1/windows/bill":      `{"results": [], "next": "", ` + missed + `}`,
	} {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, answer) })
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)

	b := open(t, server.URL, "#/windows")
	b.see("[aria-label=bill] .omissions", "2 rejected events and 1 late event")
	b.miss("[aria-label=sound] .omissions", "")
	b.shoot("windows-omissions")
	b.click("h2 a", "bill")
	b.see(".empty", "No results yet")
	b.see(".omissions", "2 rejected events and 1 late event")
	b.see(`.omissions a[href^="#/streams/sys.late"]`, "1 late event")
	b.see(".omissions code", "data.cost")
	b.seeAsText(".omissions code")
	b.shoot("window-omissions")
}

func TestARuleShowsWhatItRejectedAndMissed(t *testing.T) {
	t.Parallel()
	s := stage{t, meshtest.Start(t, "eu")}
	s.apply(usageRules, "eu")
	misspelled, unusable := usageAt(0, "misspelled", "acme", "1"), usageAt(0, "unusable", "acme", "1")
	misspelled.Data, unusable.Data = map[string]int{"Cost": 5}, map[string]string{"cost": "ten"}
	s.publish("eu", "usage", usageAt(0, "good", "acme", "1"), misspelled, unusable)
	b := open(t, s.URL("eu"), "#/windows")
	b.see("[aria-label=usage] .omissions", "1 rejected event.")
	b.see("[aria-label=usage] .omissions code", "data.cost")
	b.click("h2 a", "usage")
	b.see("figcaption a", "acme")
	b.see(".omissions code", "data.cost")
	b.click(".omissions a", "1 rejected event")
	b.click(".tail .when", "")
	b.see(".tail pre", "unusable")
}
