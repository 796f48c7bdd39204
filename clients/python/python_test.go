// Package python_test runs the Python package's own tests, against processes of this commit.
package python_test

import (
	"os"
	"os/exec"
	"testing"

	"replicator/internal/cli"
	"replicator/internal/test/testenv"
)

// program names the replicator command for the Python tests. Where it is set to this test binary, that acts as the command.
const program = "REPLICATOR_PROGRAM"

func TestMain(m *testing.M) {
	self, err := os.Executable()
	if err == nil && os.Getenv(program) == self {
		os.Exit(cli.Main())
	}
	m.Run()
}

func TestThePackage(t *testing.T) { pytest(t, "--ignore", "tests/test_orders.py") }

func TestEveryGoodOrderCompletesThoughWorkersAndTheLeaderDie(t *testing.T) {
	pytest(t, "-s", "tests/test_orders.py")
}

func pytest(t *testing.T, args ...string) {
	t.Helper()
	python := os.Getenv("REPLICATOR_PYTHON")
	if python == "" {
		testenv.Missing(t, "needs Python 3.11 or later: set REPLICATOR_PYTHON to the absolute path of one that has clients/python/requirements-test.txt")
	}
	t.Parallel()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), python, append([]string{"-m", "pytest", "-q", "--basetemp", t.TempDir()}, args...)...)
	cmd.Env = append(os.Environ(), program+"="+self, "PYTHONDONTWRITEBYTECODE=1")
	output, err := cmd.CombinedOutput()
	t.Logf("%s", output)
	if err != nil {
		t.Fatal(err)
	}
}
