package cli

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestConfigOnlyChecksTheFilesAndMakesNoData(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "mesh")
	invoke(t, 0, "init", dir, "--regions", "a,b")
	file := filepath.Join(dir, "a", "region.yaml")
	stdout, _ := invoke(t, 0, "check", "--config", file, "--config-only")
	report, _ := invokeJSON[configReport](t, 0, "check", "--config", file, "--config-only")
	if report != (configReport{Region: "a", Nodes: 1, Peers: 1, Tokens: 1, CertificateExpires: report.CertificateExpires}) || report.CertificateExpires.Before(time.Now()) {
		t.Errorf("got %+v", report)
	}
	mustContain(t, stdout, "region a, nodes 1, peers 1, tokens 1", report.CertificateExpires.Format(time.RFC3339))
	if _, err := os.Stat(filepath.Join(dir, "a", "data")); !os.IsNotExist(err) {
		t.Errorf("the check made a data directory: %v", err)
	}

	// Each fault is found before those that were put in earlier.
	for _, fault := range []struct{ from, to, want string }{
		{"b/node-key.pem", "a/node-key.pem", "tls.key"},
		{"b/node.pem", "a/node.pem", `region "b"`},
		{"b/region.yaml", "a/tokens.yaml", "tokens.yaml line"},
	} {
		if err := os.Rename(filepath.Join(dir, fault.from), filepath.Join(dir, fault.to)); err != nil {
			t.Fatal(err)
		}
		_, stderr := invoke(t, 1, "check", "--config", file, "--config-only")
		mustContain(t, stderr, fault.want)
	}
	_, stderr := invoke(t, 2, "check", dir, "--config-only")
	mustContain(t, stderr, "needs --config")
}

func TestConfigOnlyReadsAWebhooksSecret(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("region.yaml", `{region: a, data_dir: data, listen: {http: "127.0.0.1:0"},
  webhooks: [{name: pay, stream: payments, url: "http://127.0.0.1/hook", secret_file: hook.secret}]}`)
	check := []string{"check", "--config", filepath.Join(dir, "region.yaml"), "--config-only"}
	_, stderr := invoke(t, 1, check...)
	mustContain(t, stderr, "webhook pay", "hook.secret")
	write("hook.secret", "no secret")
	_, stderr = invoke(t, 1, check...)
	mustContain(t, stderr, "hook.secret line 1")
	write("hook.secret", "whsec_AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA")
	invoke(t, 0, check...)
}
