package scenario

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"replicator/client"
)

func TestAWebhookRunsOnTheLeaderAndGoesOnWithTheNext(t *testing.T) {
	s := newService(t)
	f := newFleet(t, "a.x a.y a.z", nil)
	for _, name := range f.regions {
		f.addToFile(name, s.section("name: hook, stream: s, types: [t], answer: true"))
		f.serve(name)
	}
	f.eventually(func() error {
		_, err := f.clients["a.x"].Publish(t.Context(), "s", keyedWrite("early", "t", "k", ""))
		return err
	})
	for _, name := range f.regions {
		f.eventually(f.alarmed(name, "webhook-down", "hook"))
		f.eventually(f.webhookIs(name, "down", 0, 1))
	}
	leader := "a." + f.status("a.x").Leader
	resp, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get("http://" + f.process(leader).http + "/metrics")
	must(t, err)
	defer resp.Body.Close()
	metrics, err := io.ReadAll(resp.Body)
	must(t, err)
	shown := fmt.Sprintf("%s %+v", metrics, f.status(leader))
	if !strings.Contains(shown, `replicator_webhook_state{state="down",stream="s",webhook="hook"} 1`) {
		t.Errorf("the metrics lack the webhook: %s", metrics)
	}

	var hung atomic.Bool
	s.listen(func(_ http.ResponseWriter, r *http.Request, e json.RawMessage) {
		if fields(e, "id") == "under-way" && hung.CompareAndSwap(false, true) {
			<-r.Context().Done()
		}
	})
	f.publish(leader, "s", slices.Concat(keyedWrite("under-way", "t", "k", ""), keyedWrite("late", "t", "k", "")))
	f.eventually(s.has("early", "under-way"))
	shown += f.signal(leader, syscall.SIGKILL).output()
	survivor := f.regions[(slices.Index(f.regions, leader)+1)%3]
	f.eventually(func() error {
		answered := column(f.raw(survivor, "s", client.Query{Types: []string{"t.done"}}), "causationid")
		return unless(slices.Equal(answered, []string{"early", "under-way", "late"}), "the answers are to %q", answered)
	})
	// The last acknowledgement before a crash may be lost.
	wantIDs(t, "posts", slices.DeleteFunc(s.got("id"), func(id string) bool { return id == "early" }), "under-way", "under-way", "late")

	must(t, os.WriteFile(s.secretFile, []byte(hookSecret+" "+urlToken), 0o600))
	must(t, f.process(survivor).Process.Signal(syscall.SIGHUP))
	f.eventually(f.alarmed(survivor, "reload-failed", s.secretFile))
	refused := f.run("serve", "--config", f.file(leader))
	refused.wantExit(t, 1, s.secretFile)
	shown += refused.output() + f.process(survivor).output()
	if strings.Contains(shown, urlToken) || strings.Contains(shown, hookSecret[6:20]) {
		t.Errorf("a secret is shown in:\n%s", shown)
	}
}
