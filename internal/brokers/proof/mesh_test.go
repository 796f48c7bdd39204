package proof

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"replicator/client"
	"replicator/internal/base/ports"
	"replicator/internal/cli"
	"replicator/internal/node/localmesh"
	"replicator/internal/node/localmesh/meshtest"
)

// asCommand makes the test binary act as the replicator command.
const asCommand = "REPLICATOR_PROOF_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		os.Exit(cli.Main())
	}
	if err := os.Setenv(asCommand, "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type region struct {
	*client.Client
	t       *testing.T
	base    string
	process *localmesh.Process
}

type mesh map[string]*region

// startMesh serves a region for each name, with those further lines in its file.
func startMesh(t *testing.T, sections map[string]string) mesh {
	address := func() string {
		free, err := ports.FixedAddress()
		must(t, err)
		return free
	}
	m, dir, links := mesh{}, t.TempDir(), map[string]string{}
	for name := range sections {
		links[name] = address()
	}
	for name, section := range sections {
		var peers []string
		for peer, link := range links {
			if peer != name {
				peers = append(peers, fmt.Sprintf("%s: %q", peer, link))
			}
		}
		api := address()
		c, err := client.New([]string{api}, client.WithRetryFor(0), client.WithSilenceLimit(meshtest.Patience))
		must(t, err)
		r := &region{Client: c, t: t, base: filepath.Join(dir, name)}
		file := fmt.Appendf(nil, "region: %s\ndata_dir: %[1]s\nlisten: {http: %q, link: %q}\npeers: {%s}\n%s", name, api, links[name], strings.Join(peers, ", "), section)
		must(t, os.WriteFile(r.base+".yaml", file, 0o600))
		r.serve()
		t.Cleanup(r.end)
		m[name] = r
	}
	return m
}

func (r *region) serve() {
	self, err := os.Executable()
	must(r.t, err)
	r.process, err = localmesh.Serve(self, r.base)
	must(r.t, err)
}

// crash sends SIGKILL to a region, which must still run, and starts it again.
func (r *region) crash() {
	select {
	case <-r.process.Exited:
		r.t.Fatalf("%s stopped by itself: %v", filepath.Base(r.base), r.process.Wait())
	default:
	}
	r.process.Kill()
	r.serve()
}

func (r *region) end() {
	r.process.Kill()
	log, err := os.ReadFile(r.base + ".log")
	if err != nil || r.t.Failed() || strings.Contains(string(log), "DATA RACE") {
		r.t.Errorf("the log of %s (%v):\n%s", filepath.Base(r.base), err, log)
	}
}

// settled waits until no region has an alarm or an unsettled event, and all have
// one digest. It returns the number of events under that digest.
func (m mesh) settled(t *testing.T) int {
	t.Helper()
	var last client.Digest
	meshtest.Eventually(t, func() error {
		digests := map[client.Digest]bool{}
		for name, r := range m {
			status, err := r.Status(t.Context())
			if err != nil {
				return err
			}
			if status.UnsettledEvents > 0 || len(status.Alarms) > 0 {
				return fmt.Errorf("%s has the status %+v", name, status)
			}
			last, err = r.Digest(t.Context())
			if err != nil {
				return err
			}
			digests[last] = true
		}
		if len(digests) > 1 {
			return fmt.Errorf("the digests differ: %v", digests)
		}
		return nil
	})
	return int(last.Events)
}
