//go:build unix

package cli

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"replicator/internal/test/testenv"
)

// standIns replace what a test cannot do, and fail on any other use. The test's
// binary is the program, `go test` is what runs now, and Kafka has been started.
const standIns = `
go() {
	case "$*" in
	"run ./cmd/replicator "*) "$PROGRAM" "${@:3}" ;;
	"build ./cmd/replicator") ln -s "$PROGRAM" replicator ;;
	"test ./...") ;;
	*) echo "the test has no stand-in for: go $*"; return 1 ;;
	esac
}
python3() { "$REPLICATOR_PYTHON" "$@"; }
mkdir -p deploy/brokers
cat >deploy/brokers/brokers.sh <<'EOF'
#!/bin/sh
case "$*" in
"start kafka "*) echo "$KAFKA_BROKERS" ;;
"stop kafka "*) ;;
*) exit 2 ;;
esac
EOF
chmod +x deploy/brokers/brokers.sh
ln -s "$CLONE/examples" examples
`

// stepLimit is how long a step may take, however busy the machine.
const stepLimit = 2 * time.Minute

// A readerShell is one bash, in a folder that stands for a clone. It ends with all that it started.
type readerShell struct {
	group   int
	input   io.Writer
	status  *bufio.Scanner
	scratch string
	runs    int
}

func newReaderShell(t *testing.T, server string) *readerShell {
	if _, err := exec.LookPath("bash"); err != nil {
		testenv.Missing(t, "needs bash on the PATH")
	}
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	bash := exec.Command("bash", "--norc")
	bash.Dir, bash.SysProcAttr = t.TempDir(), &syscall.SysProcAttr{Setpgid: true}
	bash.Env = append(bash.Environ(), "PROGRAM="+program, "CLONE="+testenv.Root(t), "TMPDIR="+t.TempDir(),
		"REPLICATOR_SERVER="+server, "NO_PROXY=127.0.0.1", "no_proxy=127.0.0.1", "PYTHONUTF8=1")
	s := &readerShell{scratch: t.TempDir()}
	s.input, err = bash.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	status, err := bash.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := bash.Start(); err != nil {
		t.Fatal(err)
	}
	s.group, s.status = bash.Process.Pid, bufio.NewScanner(status)
	// The regions hold the other end of this pipe, so it closes once the last has gone.
	fmt.Fprintln(s.input, "exec 9>&1")
	t.Cleanup(func() {
		s.kill()
		_, _ = io.Copy(io.Discard, status)
		_ = bash.Wait()
	})
	if output, ok := s.run(t, standIns); !ok {
		t.Fatal(output)
	}
	return s
}

func (s *readerShell) kill() { _ = syscall.Kill(-s.group, syscall.SIGKILL) }

// run stops at the first command that fails. Variables and jobs last until the next run.
func (s *readerShell) run(t *testing.T, commands string) (output string, ok bool) {
	t.Helper()
	s.runs++
	script := filepath.Join(s.scratch, fmt.Sprint(s.runs))
	if err := os.WriteFile(script, []byte("step() {\ntrap 'return 1' ERR\n"+commands+"}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	limit := time.AfterFunc(stepLimit, s.kill)
	defer limit.Stop()
	fmt.Fprintf(s.input, "set -o pipefail; . %s; step </dev/null >>%s 2>&1; echo $?; trap - ERR\n", shellWord(script), shellWord(script+".out"))
	alive := s.status.Scan()
	text, err := os.ReadFile(script + ".out")
	if err != nil || !alive {
		t.Fatalf("the shell ended, or took more than %s (%v), in:\n%s\n%s", stepLimit, err, commands, text)
	}
	return string(text), strings.TrimSpace(s.status.Text()) == "0"
}
