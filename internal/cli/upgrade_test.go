package cli

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/mesh/versions"
	"replicator/internal/node"
	"replicator/internal/node/localmesh"
	"replicator/internal/node/localmesh/meshtest"
)

// rollout is a mesh whose regions can be restarted as other programs.
type rollout struct {
	*localmesh.Mesh
	t        *testing.T
	programs map[string]versions.Level
}

var newerProgram = versions.Level{Format: versions.Supported().Format, Semantics: versions.Supported().Semantics + 1}

func newRollout(t *testing.T, regions ...string) *rollout {
	r := &rollout{t: t, programs: map[string]versions.Level{}}
	r.Mesh = meshtest.StartTuned(t, func(o *node.Options) { o.Seams.Supports = r.programs[o.Config.Name] }, regions...)
	for _, region := range regions {
		r.awaitStatus(region, versions.Supported().String())
	}
	return r
}

func (r *rollout) install(region string, program versions.Level) {
	r.t.Helper()
	r.programs[region] = program
	if err := r.Restart(region); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rollout) run(status int, region string, args ...string) string {
	r.t.Helper()
	stdout, stderr := invoke(r.t, status, append(args, "--server", r.URL(region))...)
	return stdout + stderr
}

func (r *rollout) awaitStatus(region, text string) {
	r.t.Helper()
	meshtest.Eventually(r.t, func() error {
		if status := r.run(0, region, "status"); !strings.Contains(status, text) {
			return fmt.Errorf("%s lacks %q:\n%s", region, text, status)
		}
		return nil
	})
}

// finalize fails unless `upgrade finalize` exits with status and reports the state.
func (r *rollout) finalize(status int, region, state string, args ...string) (stderr string) {
	r.t.Helper()
	upgrade, stderr := invokeJSON[client.Upgrade](r.t, status, append([]string{"upgrade", "finalize", "--server", r.URL(region)}, args...)...)
	if upgrade.State != state {
		r.t.Errorf("finalize in %s gave %+v, want %s", region, upgrade, state)
	}
	return stderr
}

func (r *rollout) awaitRefusal(region string) {
	r.t.Helper()
	select {
	case <-r.Node(region).Done():
	case <-time.After(meshtest.Patience):
		r.t.Fatalf("the older program still runs in %s", region)
	}
	mustContain(r.t, fmt.Sprint(r.Stop(region)), newerProgram.String(), "run a newer replicator")
}

func (r *rollout) files(region string) map[string][sha256.Size]byte {
	sums := map[string][sha256.Size]byte{}
	if err := filepath.WalkDir(r.DataDir(region), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var data []byte
			data, err = os.ReadFile(path)
			sums[path] = sha256.Sum256(data)
		}
		return err
	}); err != nil {
		r.t.Fatal(err)
	}
	return sums
}

func TestAnUpgradeSwitchesOnceEveryRegionSupportsIt(t *testing.T) {
	r := newRollout(t, "east", "west")
	r.finalize(0, "east", client.UpgradeUnchanged)
	r.install("east", newerProgram)
	r.awaitStatus("west", "mixed")
	mustContain(t, r.run(0, "west", "status", "--json"), `"mixed":true`, fmt.Sprintf(`{"region":"east","format":%d,"semantics":%d}`, newerProgram.Format, newerProgram.Semantics))
	mustReportStatus(t, r.run(1, "east", "upgrade", "finalize"), http.StatusConflict, "by west;")

	r.install("west", newerProgram)
	r.awaitStatus("east", "`upgrade finalize`")
	r.Isolate("west")
	mustContain(t, r.finalize(1, "east", client.UpgradePending, "--timeout", "10ms"), "west")
	r.Heal()
	r.run(0, "east", "upgrade", "finalize", "--timeout", "1m")
	r.awaitStatus("west", newerProgram.String())
	r.finalize(0, "west", client.UpgradeUnchanged)
	mustContain(t, r.run(0, "west", "upgrade", "finalize"), newerProgram.String())

	if err := r.Stop("west"); err != nil {
		t.Fatal(err)
	}
	before := r.files("west")
	r.programs["west"] = versions.Supported()
	mustContain(t, fmt.Sprint(r.Restart("west")), newerProgram.String(), "run a newer replicator")
	if !maps.Equal(before, r.files("west")) {
		t.Error("the older program changed the files that it refused")
	}
	r.install("west", newerProgram)
	r.awaitStatus("west", newerProgram.String())
}

func TestARegionDowngradedWhileTheSwitchWaitsStops(t *testing.T) {
	r := newRollout(t, "east", "west")
	r.install("east", newerProgram)
	r.install("west", newerProgram)
	r.awaitStatus("east", "`upgrade finalize`")
	if err := r.Stop("west"); err != nil {
		t.Fatal(err)
	}
	r.run(1, "east", "upgrade", "finalize", "--timeout", "10ms")
	r.install("west", versions.Supported())
	r.awaitRefusal("west")
	r.install("west", newerProgram)
	r.awaitStatus("west", newerProgram.String())
	r.awaitStatus("east", newerProgram.String())
}

func TestAnOlderRegionAddedAfterTheSwitchIsRefused(t *testing.T) {
	r := newRollout(t, "east", "west")
	r.install("east", newerProgram)
	r.install("west", newerProgram)
	r.awaitStatus("east", "`upgrade finalize`")
	r.run(0, "east", "upgrade", "finalize", "--timeout", "1m")
	r.run(0, "east", "region", "add", "north", r.Address("north"))
	if err := r.Admit("north"); err != nil {
		t.Fatal(err)
	}
	r.awaitStatus("north", "upgrade north")
	r.install("north", newerProgram)
	r.awaitStatus("north", "east, north, west")
	r.awaitStatus("north", newerProgram.String())
}
