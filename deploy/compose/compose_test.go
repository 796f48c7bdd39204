// Package compose tests the Compose file and the Dockerfile as far as that is
// possible without Docker. Nothing here listens or dials.
package compose

import (
	"crypto/tls"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"replicator/internal/cli"
	"replicator/internal/config"
	"replicator/internal/test/testenv"
)

// TestMain lets setup.sh run this binary as the real command.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "replicator" {
		os.Exit(cli.Main())
	}
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type service struct{ Command, Ports, Volumes []string }

// project is the Compose file, with its volumes under root as the setup service sees them.
type project struct {
	root    string
	setup   service
	regions map[string]service
}

func newProject(t *testing.T) project {
	var file struct{ Services map[string]service }
	if err := yaml.Unmarshal(must(os.ReadFile("compose.yaml")), &file); err != nil {
		t.Fatal(err)
	}
	p := project{t.TempDir(), file.Services["setup"], file.Services}
	delete(p.regions, "setup")
	dockerfile := string(must(os.ReadFile("../../Dockerfile")))
	for _, mount := range p.setup.Volumes {
		_, path, _ := strings.Cut(mount, ":")
		if !strings.Contains(dockerfile, "/dirs/setup"+path) {
			t.Errorf("the image lacks %s, so that volume would belong to root", path)
		}
		if err := os.MkdirAll(p.root+path, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink(must(os.Executable()), filepath.Join(p.root, "replicator")); err != nil {
		t.Fatal(err)
	}
	return p
}

func (p project) runSetup() (string, error) {
	args := []string{"setup.sh"}
	for _, arg := range p.setup.Command {
		if filepath.IsAbs(arg) {
			arg = p.root + arg
		}
		args = append(args, arg)
	}
	cmd := exec.Command("sh", args...)
	cmd.Env = append(os.Environ(), "PATH="+p.root+":"+os.Getenv("PATH"))
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func (p project) mustSetUp(t *testing.T) {
	t.Helper()
	if output, err := p.runSetup(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}

// exposedPort returns the port of an address that other containers can reach.
func exposedPort(t *testing.T, address string) string {
	t.Helper()
	host, port, err := net.SplitHostPort(address)
	if err != nil || host != "" && !net.ParseIP(host).IsUnspecified() {
		t.Fatalf("%q is not on all of the container's interfaces", address)
	}
	return port
}

func TestTheComposeFileMakesASecureMesh(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.mustSetUp(t)
	if len(p.regions) != 3 {
		t.Fatalf("%d regions", len(p.regions))
	}
	files := map[string]config.Region{}
	for name := range p.regions {
		files[name] = must(config.Load(filepath.Join(p.root, "regions", name, "region.yaml")))
	}
	for name, s := range p.regions {
		file, volume := files[name], filepath.Join(p.root, "regions", name)
		if file.Name != name || file.Insecure || !slices.Equal(s.Volumes, []string{name + ":/region"}) || !slices.Contains(p.setup.Volumes, name+":/regions/"+name) {
			t.Errorf("%s has %+v and the volumes %q", name, file, s.Volumes)
		}
		for _, path := range []string{file.DataDir, file.Tokens, file.TLS.CA, file.TLS.Cert, file.TLS.Key} {
			if filepath.Dir(path) != volume {
				t.Errorf("%s needs %q, which is not in its volume", name, path)
			}
		}
		if _, err := os.Stat(filepath.Join(volume, "ca-key.pem")); err == nil {
			t.Errorf("%s has the authority's key", name)
		}
		if mode := must(os.Stat(file.TLS.Key)).Mode(); mode != 0o600 {
			t.Errorf("%s's key has the mode %v", name, mode)
		}
		if err := must(tls.LoadX509KeyPair(file.TLS.Cert, file.TLS.Key)).Leaf.VerifyHostname("127.0.0.1"); err != nil {
			t.Errorf("published ports and the health check need it: %v", err)
		}
		for i, address := range []string{file.Listen.HTTP, file.Listen.GRPC} {
			if port := exposedPort(t, address); len(s.Ports) != 2 || !strings.HasPrefix(s.Ports[i], "127.0.0.1:") || !strings.HasSuffix(s.Ports[i], ":"+port) {
				t.Errorf("%s listens on %s and publishes %q", name, address, s.Ports)
			}
		}
		want := map[string][]string{}
		for peer, theirs := range files {
			if peer != name {
				want[peer] = []string{peer + ":" + exposedPort(t, theirs.Listen.Link)}
			}
		}
		if !maps.EqualFunc(file.Peers, want, slices.Equal) {
			t.Errorf("%s dials %v, not %v", name, file.Peers, want)
		}
	}
}

func TestSettingUpAgainKeepsWhatIsThere(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.mustSetUp(t)
	token, rotated := p.root+"/authority/mesh/admin.token", p.root+"/regions/virginia/node.pem"
	before := string(must(os.ReadFile(token)))
	if err := os.WriteFile(rotated, []byte("rotated"), 0o600); err != nil {
		t.Fatal(err)
	}
	interrupted := p.root + "/regions/frankfurt/region.yaml"
	if err := os.Remove(interrupted); err != nil {
		t.Fatal(err)
	}
	p.mustSetUp(t)
	must(config.Load(interrupted))
	if string(must(os.ReadFile(token))) != before || string(must(os.ReadFile(rotated))) != "rotated" {
		t.Error("the second run replaced a token or a certificate")
	}

	if err := os.RemoveAll(p.root + "/authority/mesh"); err != nil {
		t.Fatal(err)
	}
	if output, err := p.runSetup(); err == nil || !strings.Contains(output, "restore it") {
		t.Errorf("without the regions' authority: %v: %s", err, output)
	}
}

func TestEmbeddedFilesReachTheImageBuild(t *testing.T) {
	t.Parallel()
	root := testenv.Root(t)
	list := exec.Command("go", "list", "-deps", "-buildvcs=false", "-f",
		`{{if and .Module .Module.Main}}{{range .EmbedFiles}}{{$.ImportPath}}/{{.}} {{end}}{{end}}`, "./cmd/replicator")
	list.Dir = root
	embedded := strings.Fields(string(must(list.Output())))
	if len(embedded) == 0 {
		t.Fatal("go list found no embedded file")
	}
	lines := strings.Split(string(must(os.ReadFile(filepath.Join(root, ".dockerignore")))), "\n")
	for _, path := range embedded {
		path = strings.TrimPrefix(path, "replicator/")
		if !slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix("!"+path+"/", line+"/") }) {
			t.Errorf("add !%s, or its directory, to .dockerignore", path)
		}
	}
}
