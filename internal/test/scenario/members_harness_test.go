package scenario

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"replicator/client"
	"replicator/internal/cli"
	"replicator/internal/node/localmesh/meshtest"
)

// operate runs a command line against a region, and requires its exit status and
// some words of its output, which it returns.
func (m *mesh) operate(region, line string, status int, words ...string) string {
	m.t.Helper()
	ctx, cancel := context.WithTimeout(m.t.Context(), meshtest.Patience)
	defer cancel()
	var out bytes.Buffer
	got := cli.Run(ctx, append(strings.Fields(line), "--server", m.URL(region)), nil, &out, &out)
	if got != status || !containsAll(out.String(), words) {
		m.t.Fatalf("`%s` in %s ended with status %d, want %d and %q:\n%s", line, region, got, status, words, &out)
	}
	return out.String()
}

// among makes the checks that follow be about the space-separated regions.
func (m *mesh) among(regions string) {
	m.users = newUsers(m.t, strings.Fields(regions), func(region string) string { return strings.TrimPrefix(m.URL(region), "http://") })
}

func (m *mesh) rejoin(region string, words ...string) {
	m.t.Helper()
	m.operate(region, "region rejoin", 0, append(words, region+" is a member again")...)
}

// inStandby checks that a node is in standby in some state, with words in its detail.
func (m *mesh) inStandby(region, state string, words ...string) func() error {
	return func() error {
		s := m.status(region).Standby
		return unless(s != nil && s.State == state && containsAll(s.Detail, words), "%s has the standby %+v, want %s with %q", region, s, state, words)
	}
}

func (m *mesh) httpStatus(region, path string) int {
	m.t.Helper()
	transport := &http.Transport{DisableKeepAlives: true}
	resp, err := (&http.Client{Transport: transport}).Get(m.URL(region) + path)
	must(m.t, err)
	defer resp.Body.Close()
	_, err = io.Copy(io.Discard, resp.Body)
	must(m.t, err)
	return resp.StatusCode
}

// holds waits until a region's live feed of a stream has n events.
func (m *mesh) holds(region, stream string, n int) {
	m.t.Helper()
	m.eventually(func() error {
		got := len(m.ids(region, stream, client.Query{}))
		return unless(got == n, "%s holds %d events of %s, want %d", region, got, stream, n)
	})
}

// everywhere requires that the stream s has settled as just these events in every region, and that all is well.
func (m *mesh) everywhere(ids ...string) {
	m.t.Helper()
	m.converge(len(ids))
	for _, region := range m.regions {
		wantIDs(m.t, "live in "+region, sorted(m.ids(region, "s", client.Query{})), sorted(ids)...)
		wantIDs(m.t, "settled in "+region, sorted(m.ids(region, "s", client.Query{Settled: true})), sorted(ids)...)
	}
	m.hurry(m.healthy)
	for _, region := range m.regions {
		if s := m.status(region); !slices.Equal(s.Members, m.regions) || len(s.Removing) > 0 {
			m.t.Fatalf("%s has the status %+v, want the members %s", region, s, m.regions)
		}
	}
}

// copyDisk stops a region, and returns a function that stops it again and puts its disk back.
func (m *mesh) copyDisk(region string) (putBack func()) {
	t, backup := m.t, filepath.Join(m.t.TempDir(), "copy")
	must(t, m.Stop(region))
	must(t, os.CopyFS(backup, os.DirFS(m.DataDir(region))))
	return func() {
		m.wipe(region)
		must(t, os.Rename(backup, m.DataDir(region)))
	}
}

func (m *mesh) wipe(region string) {
	must(m.t, m.Stop(region))
	must(m.t, os.RemoveAll(m.DataDir(region)))
}
