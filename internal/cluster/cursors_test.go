package cluster_test

import (
	"net/http"
	"sync"
	"testing"

	"replicator/client"
	"replicator/internal/mesh/versions"
	"replicator/internal/region"
)

func TestAFollowerWaitsForWhatTheLeadersCursorCovers(t *testing.T) {
	t.Parallel()
	r := newRegion(t, "eu", "a", "b", "c")
	disks := map[string]*sync.Mutex{"a": {}, "b": {}, "c": {}}
	r.tune = func(name string, s *region.Seams) { s.FS = stuckDisk{Mutex: disks[name]} }
	r.start("a", "b", "c")
	r.whole()
	leader, followers := r.roles()
	slow := followers[0]
	statusOf := func(query string) int {
		resp, err := http.Get(r.url(slow) + "/v1/streams/s/events?" + query)
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		return resp.StatusCode
	}

	disks[slow].Lock()
	resume := sync.OnceFunc(disks[slow].Unlock)
	defer resume()
	cursor := r.publish(leader, 0, 1).Cursor
	if got := statusOf("timeout=20ms&after=" + cursor); got != http.StatusGatewayTimeout {
		t.Errorf("`after` at a follower that lags gives %d", got)
	}
	if got := statusOf("cursor=" + cursor); got != http.StatusOK {
		t.Errorf("`cursor` at a follower that lags gives %d", got)
	}
	resume()

	for i := 1; i <= 50; i++ {
		after := r.publish(leader, i, i+1).Cursor
		page, err := r.client(slow).Read(t.Context(), "s", client.Query{Cursor: cursor, After: after})
		if err != nil || len(page.Events) != 1 {
			t.Fatalf("publish %d: the follower gives %d events, and %v", i, len(page.Events), err)
		}
		cursor = page.Cursor
	}
}

func TestANewRegionOfThreeNodesBeginsAtTheLatestVersions(t *testing.T) {
	t.Parallel()
	r := newRegion(t, "eu", "a", "b", "c")
	r.start("a", "b", "c")
	r.whole()
	leader, _ := r.roles()
	must(r.client(leader).Read(t.Context(), "s", client.Query{Settled: true, After: r.publish(leader, 0, 1).Cursor}))
	if v := must(r.client(leader).Status(t.Context())).Versions; (versions.Level{Format: v.Format, Semantics: v.Semantics}) != versions.Supported() {
		t.Errorf("it has %+v", v)
	}
}
