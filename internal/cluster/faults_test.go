package cluster_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"replicator/client"
	"replicator/internal/cluster"
	"replicator/internal/datadir"
	"replicator/internal/links/admission"
	"replicator/internal/mesh/versions"
	"replicator/internal/node/localmesh/meshtest"
	"replicator/internal/region"
	"replicator/internal/storage/disk"
)

// stuckDisk holds up the journal's syncs while its lock is held.
type stuckDisk struct {
	disk.OS
	*sync.Mutex
}

type stuckFile struct {
	disk.File
	stuck *sync.Mutex
}

func (d stuckDisk) Create(path string) (disk.File, error) { return d.wrap(path, d.OS.Create) }

func (d stuckDisk) Open(path string) (disk.File, error) { return d.wrap(path, d.OS.Open) }

func (d stuckDisk) wrap(path string, open func(string) (disk.File, error)) (disk.File, error) {
	f, err := open(path)
	if err != nil || !strings.Contains(path, "journal") {
		return f, err
	}
	return stuckFile{f, d.Mutex}, nil
}

func (f stuckFile) Sync() error {
	f.stuck.Lock()
	defer f.stuck.Unlock()
	return f.File.Sync()
}

func TestAFollowerThatFallsBehindIsNamed(t *testing.T) {
	t.Parallel()
	r, disks := newRegion(t, "eu", "a", "b", "c"), map[string]*sync.Mutex{"a": {}, "b": {}, "c": {}}
	r.tune = func(name string, s *region.Seams) { s.FS = stuckDisk{Mutex: disks[name]} }
	r.start("a", "b", "c")
	r.whole()
	leader, followers := r.roles()
	func() {
		disks[followers[0]].Lock()
		defer disks[followers[0]].Unlock()
		r.publish(leader, 0, 1)
		for _, name := range r.up() {
			meshtest.Eventually(t, func() error {
				if text := alarms(must(r.client(name).Status(t.Context()))); !strings.Contains(text, "node "+followers[0]+" of eu runs, but") {
					return fmt.Errorf("the alarms of %s are %s", name, text)
				}
				return nil
			})
		}
	}()
	r.whole()
	r.hold(1)
}

func TestNoNodeOfARemovedRegionIsReady(t *testing.T) {
	t.Parallel()
	eu, us := newRegion(t, "eu", "a", "b", "c"), newRegion(t, "us", "x")
	eu.pullFrom(us)
	us.pullFrom(eu)
	eu.start("a", "b", "c")
	us.start("x")
	eu.whole()
	must(us.client("x").RemoveRegions(t.Context(), client.Removal{Regions: []string{"eu"}, Force: true}, client.ChangeOptions{Timeout: meshtest.Patience}))
	for _, name := range eu.up() {
		meshtest.Eventually(t, func() error {
			resp, err := http.DefaultClient.Do(must(http.NewRequestWithContext(t.Context(), http.MethodGet, eu.url(name)+"/readyz", nil)))
			if err != nil {
				return err
			}
			defer resp.Body.Close()
			if body := string(must(io.ReadAll(resp.Body))); !strings.Contains(body, "has been removed") {
				return fmt.Errorf("%s answers %s %s", name, resp.Status, body)
			}
			return nil
		})
	}
}

func TestAnUpgradeWaitsForEveryNode(t *testing.T) {
	t.Parallel()
	r, newer := newRegion(t, "eu", "a", "b", "c"), versions.Second()
	programs := map[string]versions.Level{"a": newer, "b": newer, "c": versions.First()}
	r.tune = func(name string, s *region.Seams) { s.Supports = programs[name] }
	r.start("a", "b", "c")
	r.whole()
	if leader, _ := r.roles(); leader == "c" {
		r.stop("c")
		r.roles()
		r.start("c")
		r.whole()
	}
	_, err := r.client("b").FinalizeUpgrade(t.Context(), client.ChangeOptions{Timeout: meshtest.Patience})
	wantText(t, fmt.Sprint(err), "node c of eu")
	if v := must(r.client("a").Status(t.Context())).Versions; v.Members[0].Semantics != 1 {
		t.Errorf("with an older node, the region announces %+v", v)
	}
	r.stop("c")
	programs["c"] = newer
	r.start("c")
	meshtest.Eventually(t, func() error { // until the leader has heard from it
		_, err := r.client("b").FinalizeUpgrade(t.Context(), client.ChangeOptions{Timeout: meshtest.Patience})
		return err
	})
	if v := must(r.client("b").Status(t.Context())).Versions; v.Semantics != 2 {
		t.Errorf("with every node upgraded: %+v", v)
	}
}

func TestARegionDoesNotGrowBeforeItsRejoinIsOver(t *testing.T) {
	t.Parallel()
	r := newRegion(t, "eu", "a")
	r.start("a")
	r.stop("a")
	r.edit("a", "b", "c")
	r.start("b", "c")
	file := *r.files["a"]
	self, _, err := datadir.Peek(file, disk.OS{})
	if err != nil {
		t.Fatal(err)
	}
	if err := (admission.Intent{Was: self}).Note(disk.OS{}, file.DataDir); err != nil {
		t.Fatal(err)
	}
	r.wantFailure("a", cluster.ErrRejoining)

	// The snapshot is in place, and the old journal is kept.
	if err := os.CopyFS(file.DataDir+"/copy-1/journal", os.DirFS(file.DataDir+"/journal")); err != nil {
		t.Fatal(err)
	}
	path := file.DataDir + "/identity.json"
	identity := strings.Replace(string(must(disk.ReadFile(disk.OS{}, path))), "{", `{"copy": 1, "stranded": [0],`, 1)
	if err := disk.WriteFile(disk.OS{}, path, []byte(strings.Replace(identity, fmt.Sprint(self.Incarnation), "7", 1))); err != nil {
		t.Fatal(err)
	}
	r.wantFailure("a", cluster.ErrRejoining)
}

func TestANodeOfAnEarlierClusterIsKeptOut(t *testing.T) {
	t.Parallel()
	r := three(t)
	r.publish("c", 0, 5)
	r.hold(5)
	r.stop("a", "b", "c")
	// The region is founded again from one node, and then a machine that was given up returns.
	earlier := r.files["c"].DataDir
	r.files["c"].DataDir += "-new"
	r.wipe("b")
	if err := os.RemoveAll(r.files["a"].DataDir + "/raft"); err != nil {
		t.Fatal(err)
	}
	r.start("a", "b", "c")
	r.whole()
	r.publish("c", 5, 10)
	r.stop("c")
	r.files["c"].DataDir = earlier
	r.start("c")
	for _, name := range r.up() {
		meshtest.Eventually(t, func() error {
			if text := alarms(must(r.client(name).Status(t.Context()))); !strings.Contains(text, "founded apart") {
				return fmt.Errorf("the alarms of %s are %s", name, text)
			}
			return nil
		})
	}
	r.stop("c")
	r.hold(10)
}
