package setup

import (
	"bytes"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"replicator/internal/config"
	"replicator/internal/mesh/pki"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func failure(_ any, err error) error { return err }

// mustFail checks that err wraps want, and names the values.
func mustFail(t *testing.T, err, want error, values ...string) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got %v, want %v", err, want)
	}
	mustName(t, err, values...)
}

// mustName checks that there is an error, and that it names the values, such as a file or a command.
func mustName(t *testing.T, err error, values ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one that names %q", values)
	}
	for _, value := range values {
		if !strings.Contains(err.Error(), value) {
			t.Errorf("%q is missing from: %v", value, err)
		}
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func plan(hosts map[string][]string, regions ...string) Plan {
	return Plan{Regions: regions, Hosts: hosts, Port: DefaultPort, Validity: time.Hour}
}

func newMesh(t *testing.T, p Plan) string {
	dir := filepath.Join(t.TempDir(), "mesh")
	must(Init(dir, p))
	return dir
}

func opened(t *testing.T, p Plan) *Mesh {
	m := must(Open(newMesh(t, p)))
	t.Cleanup(m.Close)
	return m
}

// contents also checks that nothing is open to other users.
func contents(t *testing.T, dir string) files {
	all := files{}
	must(0, filepath.WalkDir(dir, func(path string, e fs.DirEntry, err error) error {
		if mode := must(e.Info()).Mode(); path != dir && mode.Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, mode)
		}
		if !e.IsDir() {
			all[path] = must(os.ReadFile(path))
		}
		return err
	}))
	return all
}

func verify(bundle, cert []byte, host string) error {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(bundle)
	return failure(must(pki.ParseCertificates(cert))[0].Verify(x509.VerifyOptions{Roots: roots, DNSName: host}))
}

func TestEveryNodeLoadsItsFilesAndFindsItsPeers(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "mesh")
	regions := must(Init(dir, plan(map[string][]string{
		"no": {"[FD00::1]", "No.Example.com.", "10.0.0.3"}, "1e3": {"::1"}, "null": {"10.0.0.3"},
	}, "no", "1e3", "null", "0x1f")))
	links := map[string][]string{
		"no":  {"[fd00::1]:7300", "no.example.com:7301", "10.0.0.3:7302"},
		"1e3": {"[::1]:7303"}, "null": {"10.0.0.3:7304"}, "0x1f": {"127.0.0.1:7305"},
	}
	all := contents(t, dir)
	for _, cluster := range regions {
		for _, n := range cluster {
			file := must(config.Load(filepath.Join(dir, n.Folder(), RegionFile)))
			peers := maps.Clone(links)
			delete(peers, n.Region)
			if file.Name != n.Region || file.Cluster.Node != n.Name || !reflect.DeepEqual(file.Peers, peers) || config.IsLoopback(file.Listen.HTTP) != n.Local() || all[file.Tokens] == nil {
				t.Errorf("%+v has %+v", n, file)
			}
			leaf := must(pki.Pair{Cert: all[file.TLS.Cert], Key: all[file.TLS.Key]}.Parse()).Leaf
			if err := verify(all[file.TLS.CA], all[file.TLS.Cert], n.Host); err != nil || leaf.Subject.CommonName != n.Region {
				t.Errorf("%+v is certified as %s: %v", n, leaf.Subject, err)
			}
		}
	}
	for _, secret := range []string{filepath.Join(dir, caKeyFile), filepath.Join(dir, AdminTokenFile)} {
		for path, text := range all {
			if path != secret && bytes.Contains(text, bytes.TrimSpace(all[secret])) {
				t.Errorf("%s is also in %s", secret, path)
			}
		}
	}
}

func TestABadPlanWritesNothing(t *testing.T) {
	t.Parallel()
	at := func(hosts ...string) Plan { return plan(map[string][]string{"a": hosts}, "a") }
	for want, p := range map[string]Plan{
		"1 to 16":       plan(nil),
		`"a"`:           plan(nil, "a", "a"),
		`"../b"`:        plan(nil, "a", "../b"),
		`"ca.pem"`:      plan(nil, "ca.pem"),
		`"b"`:           plan(map[string][]string{"b": {"h"}}, "a"),
		"--port":        at("h:7100"),
		`"10.0.0.256"`:  at("10.0.0.256"),
		`"0.0.0.0"`:     at("0.0.0.0"),
		"1, 3 or 5":     at("h", "i"),
		"3 hosts for 5": {Regions: []string{"a"}, Hosts: at("h", "i", "j").Hosts, Nodes: 5},
		"1 to 65235":    {Regions: []string{"a"}, Port: 65300},
	} {
		dir := filepath.Join(t.TempDir(), "mesh")
		_, err := Init(dir, p)
		mustName(t, err, want)
		if _, invalid := errors.AsType[Invalid](err); !invalid || exists(dir) {
			t.Errorf("%s: invalid is %v, and the folder's existence %v", want, invalid, exists(dir))
		}
	}
}

func TestInitReplacesNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write(t, filepath.Join(dir, "z"), "mine")
	mustFail(t, failure(Init(dir, plan(nil, "a", "z"))), errExists, filepath.Join(dir, "z"))
	if left := must(os.ReadDir(dir)); len(left) != 1 {
		t.Fatalf("it left %v", left)
	}
	var wg sync.WaitGroup
	for i := range 4 {
		wg.Go(func() { _, _ = Init(dir, plan(nil, fmt.Sprint("r", i))) })
	}
	wg.Wait()
	if all := contents(t, dir).paths(); len(all) != 1+3+5 {
		t.Errorf("more or less than one mesh was written: %v", all)
	}
}

func TestAFailedChangeChangesNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write(t, dir+"/a", "old")
	mustFail(t, replace(files{dir + "/a": []byte("new"), dir + "/b/absent": nil}), fs.ErrNotExist, dir+"/b/absent")
	if got := contents(t, dir); !reflect.DeepEqual(got, files{dir + "/a": []byte("old")}) {
		t.Errorf("%q", got)
	}
}

func TestRenewingKeepsHostsAndTouchesOnlyThoseNamed(t *testing.T) {
	t.Parallel()
	m := opened(t, plan(map[string][]string{"a": {"h1", "h2", "h3"}}, "a", "ab"))
	before := contents(t, m.dir)
	if changed := must(m.Renew([]string{"a"}, []string{"lb"}, time.Hour)); len(changed) != 6 {
		t.Errorf("changed %v", changed)
	}
	after := contents(t, m.dir)
	for _, host := range []string{"h2", "lb", "localhost"} {
		must(0, verify(after[m.path(CAFile)], after[m.path("a/b/node.pem")], host))
	}
	for name, same := range map[string]bool{"a/b/node-key.pem": false, "ab/node.pem": true} {
		if bytes.Equal(before[m.path(name)], after[m.path(name)]) != same {
			t.Errorf("%s: unchanged should be %v", name, same)
		}
	}
	mustName(t, failure(m.Renew([]string{"b"}, nil, time.Hour)), "a/a, a/b, a/c, ab")

	must(m.Issue("ab/b", []string{"h4"}, time.Hour))
	if c := must(folder{dir: m.path("ab/b")}.certificate()); c.Subject.CommonName != "ab" || c.VerifyHostname("h4") != nil {
		t.Errorf("issued %s for %v", c.Subject, hostsOf(c))
	}
	mustFail(t, failure(m.Issue("ab/b", nil, time.Hour)), errExists, m.path("ab/b"))
	if _, invalid := errors.AsType[Invalid](failure(m.Issue("ab/data", nil, time.Hour))); !invalid || exists(m.path("ab/data")) {
		t.Error("a node may take the name of the data folder")
	}
}

func TestNodesOneStepApartInARotationTrustEachOther(t *testing.T) {
	t.Parallel()
	m := opened(t, plan(nil, "a", "b"))
	mustFail(t, failure(m.SwitchCA(time.Hour)), errNoNextCA, "cert ca new")
	first := contents(t, m.dir)
	before := first
	step := func([]string) {
		t.Helper()
		after := contents(t, m.dir)
		for _, pair := range [][2]files{{before, after}, {after, before}, {after, after}} {
			if err := verify(pair[0][m.path("a/ca.pem")], pair[1][m.path("b/node.pem")], "localhost"); err != nil {
				t.Error(err)
			}
		}
		before = after
	}
	step(must(m.NewCA()))
	write(t, m.path("b/ca.pem"), string(first[m.path(CAFile)]))
	mustName(t, failure(m.SwitchCA(time.Hour)), m.path("b/ca.pem"), "cert ca new")
	step(must(m.NewCA()))
	if trusted := must(pki.ParseCertificates(before[m.path("b/ca.pem")])); len(trusted) != 2 {
		t.Errorf("repeating a step gave %d CAs", len(trusted))
	}
	mustFail(t, failure(m.DropOldCAs()), errNotSwitched, "cert ca switch")
	step(must(m.SwitchCA(time.Hour)))
	write(t, m.path("a/node.pem"), string(first[m.path("a/node.pem")]))
	mustName(t, failure(m.DropOldCAs()), m.path("a/node.pem"), "cert renew")
	step(must(m.Renew([]string{"a"}, nil, time.Hour)))
	step(must(m.DropOldCAs()))
	if verify(before[m.path("a/ca.pem")], first[m.path("b/node.pem")], "localhost") == nil {
		t.Error("the old CA is still trusted")
	}
}

func TestAnAddedRegionFindsEveryNode(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		plan Plan
		want string
	}{
		{plan(map[string][]string{"a": {"10.0.0.1"}}, "a"), ":7101 map[a:[10.0.0.1:7300]]"},
		{plan(map[string][]string{"a": {"h1", "h2", "fd00::3"}, "b": {"h4"}}, "a", "b", "c"), ":7105 map[a:[h1:7300 h2:7301 [fd00::3]:7302] b:[h4:7303] c:[127.0.0.1:7304]]"},
	} {
		m := opened(t, tc.plan)
		_, _, err := m.AddRegion("new", "h9", 0, time.Hour)
		file := must(config.Load(must(m.path("new/region.yaml"), err)))
		if got := fmt.Sprint(file.Listen.HTTP, " ", file.Peers); got != tc.want || !file.Join {
			t.Errorf("got %s, want %s", got, tc.want)
		}
		_, _, err = m.AddRegion("new", "", 0, time.Hour)
		mustFail(t, err, errExists, m.path("new"))
	}
}
