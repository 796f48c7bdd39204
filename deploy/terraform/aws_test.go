package terraform_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"replicator/internal/mesh/pki"
)

// attribute returns one attribute of every resource of a type, by the resource's key.
func (s state) attribute(kind, name string) map[any]string {
	values := map[any]string{}
	for _, r := range s.Resources {
		if r.Type == kind {
			values[r.Index] = fmt.Sprint(r.Values[name])
		}
	}
	return values
}

// checkRendered unpacks each node's secret as the node would, and has the real program judge it.
func checkRendered(t *testing.T, w workspace, root state, nodes int) {
	checked := 0
	for _, module := range root.Children {
		region := strings.ReplaceAll(strings.TrimPrefix(module.Address, "module."), "_", "-")
		for node, secret := range module.attribute("aws_secretsmanager_secret_version", "secret_string") {
			dir := unpack(t, secret)
			file := filepath.Join(dir, "region.yaml")
			type report struct {
				Region               string
				Nodes, Peers, Tokens int
			}
			var got report
			out := w.must(t, ".", w.binary, "check", "--config", file, "--config-only", "--json")
			if err := json.Unmarshal([]byte(out), &got); err != nil || got != (report{region, nodes, 2, 2}) {
				t.Errorf("node %s of %s: %s %v", node, region, out, err)
			}
			address := module.attribute("aws_instance", "private_ip")[node]
			if !strings.Contains(read(t, file), `"http": "`+address+`:7100"`) {
				t.Errorf("node %s of %s does not listen on its instance's address, %s", node, region, address)
			}
			chain, err := pki.ParseCertificates([]byte(read(t, filepath.Join(dir, "node.pem"))))
			if err != nil {
				t.Fatal(err)
			}
			for _, host := range []string{address, module.attribute("aws_lb", "dns_name")[nil]} {
				if err := chain[0].VerifyHostname(host); err != nil {
					t.Errorf("node %s of %s: %v", node, region, err)
				}
			}
			checkUserData(t, w, module.attribute("aws_instance", "user_data")[node], secret, checked == 0)
			checked++
		}
	}
	if checked != 3*nodes {
		t.Errorf("%d nodes have a secret, want %d", checked, 3*nodes)
	}
}

func unpack(t *testing.T, secret string) string {
	dir := t.TempDir()
	for line := range strings.Lines(secret) {
		name, encoded, _ := strings.Cut(strings.TrimSpace(line), " ")
		text, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil {
			t.Fatal(err)
		}
		write(t, filepath.Join(dir, name), string(text))
	}
	return dir
}

// checkUserData reads the boot scripts, and never runs them.
func checkUserData(t *testing.T, w workspace, userData, secret string, lint bool) {
	for line := range strings.Lines(secret) {
		if name, encoded, _ := strings.Cut(strings.TrimSpace(line), " "); strings.Contains(userData, encoded) {
			t.Errorf("user data holds %s", name)
		}
	}
	var config struct {
		Files []struct{ Path, Content string } `yaml:"write_files"`
	}
	if err := yaml.Unmarshal([]byte(userData), &config); err != nil || !strings.HasPrefix(userData, "#cloud-config\n") || strings.Contains(userData, "PRIVATE KEY") {
		t.Fatalf("%v\n%s", err, userData)
	}
	var scripts []string
	for _, file := range config.Files {
		if lint && strings.HasPrefix(file.Content, "#!") {
			scripts = append(scripts, write(t, filepath.Join(t.TempDir(), filepath.Base(file.Path)), file.Content))
		}
	}
	if lint {
		w.must(t, ".", filepath.Join(w.tools, "bin", "shellcheck"), scripts...)
	}
}
