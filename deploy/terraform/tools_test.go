// Package terraform_test runs the Terraform modules with the tools of install-tools.sh, and the real program on what they render.
package terraform_test

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"replicator/internal/test/testenv"
)

// workspace is a copy of the modules, so that no state or lock file lands in the repository.
type workspace struct{ dir, tools, binary string }

func TestEveryModuleValidatesAndPassesItsTests(t *testing.T) {
	tools := os.Getenv("REPLICATOR_TERRAFORM")
	if _, err := os.Stat(filepath.Join(tools, "tofurc")); !filepath.IsAbs(tools) || err != nil {
		testenv.Missing(t, "needs OpenTofu and its providers: run deploy/terraform/install-tools.sh DIR, and set REPLICATOR_TERRAFORM to DIR's absolute path")
	}
	w := workspace{dir: t.TempDir(), tools: tools, binary: filepath.Join(t.TempDir(), "replicator")}
	modules := w.copyModules(t)
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", w.binary, "replicator/cmd/replicator").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	w.tofu(t, ".", "fmt", "-check", "-recursive")
	for _, module := range modules {
		t.Run(module, func(t *testing.T) {
			t.Parallel()
			requireMocks(t, filepath.Join(w.dir, module))
			w.tofu(t, module, "init", "-no-color")
			w.tofu(t, module, "validate", "-no-color")
			w.must(t, module, filepath.Join(tools, "bin", "tflint"), "--no-color")
			states := w.test(t, module)
			switch module {
			case "aws":
				checkRendered(t, w, states["one_node_each"], 1)
				checkRendered(t, w, states["three_nodes_each"], 3)
			case "local":
				applyLocal(t, w)
			}
		})
	}
}

// copyModules leaves out what a user's own apply has put here, and returns the directories that are modules.
func (w workspace) copyModules(t *testing.T) (modules []string) {
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == ".terraform" || entry.Name() == "run"):
			return fs.SkipDir
		case entry.IsDir():
			return os.MkdirAll(filepath.Join(w.dir, path), 0o700)
		case strings.HasPrefix(entry.Name(), ".") || strings.Contains(path, ".tfstate") || strings.Contains(path, ".tfvars"):
			return nil
		case filepath.Ext(path) == ".tf" && !slices.Contains(modules, filepath.Dir(path)):
			modules = append(modules, filepath.Dir(path))
		}
		return os.WriteFile(filepath.Join(w.dir, path), []byte(read(t, path)), 0o600)
	})
	if err != nil || !slices.Contains(modules, "aws") || !slices.Contains(modules, "local") {
		t.Fatalf("found the modules %v: %v", modules, err)
	}
	return modules
}

// run passes on none of the user's environment, so no AWS credentials either.
// Its context is not the test's, which has ended by the time of a clean-up.
func (w workspace) run(dir, program string, args ...string) (stdout, stderr string, _ error) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	// A killed tofu would leave its providers running.
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, time.Minute
	cmd.Dir = filepath.Join(w.dir, dir)
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + w.dir, "TF_CLI_CONFIG_FILE=" + filepath.Join(w.tools, "tofurc"),
		"TF_INPUT=0", "CHECKPOINT_DISABLE=1", "AWS_EC2_METADATA_DISABLED=true",
		"GOGC=400", // most of the time goes to decoding the AWS provider's schema
	}
	var out, errOut bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &errOut
	err := cmd.Run()
	return out.String(), errOut.String(), err
}

func (w workspace) must(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	stdout, stderr, err := w.run(dir, program, args...)
	if err != nil {
		t.Fatalf("%s %v in %s: %v\n%s%s", filepath.Base(program), args, dir, err, stdout, stderr)
	}
	return stdout
}

func (w workspace) tofu(t *testing.T, module string, args ...string) string {
	t.Helper()
	return w.must(t, module, filepath.Join(w.tools, "bin", "tofu"), args...)
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
