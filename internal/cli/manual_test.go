//go:build unix

package cli

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"replicator/internal/test/testenv"
)

var (
	// onlyReads matches steps that may be repeated, since a person types more slowly than regions settle.
	onlyReads   = regexp.MustCompile(`^(replicator (status|verify|get|windows|conflicts show|sagas show)\b.*\n)+$`)
	defaultPort = regexp.MustCompile(`127\.0\.0\.1:7[1-4]0[0-3]\b`)
	initCommand = regexp.MustCompile(`replicator init \S+`)
)

func TestTheReadmesCommandsPrintWhatItShows(t *testing.T) { followPage(t, "README.md") }

func TestTheTutorialsCommandsPrintWhatItShows(t *testing.T) { followPage(t, "docs/tutorial.md") }

// followPage runs a page's blocks in one shell, as a reader does. Only ports and topics are changed.
func followPage(t *testing.T, name string) {
	t.Parallel()
	steps, err := parsePage(readPage(t, name))
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	port := freePorts(t)
	first, _ := strconv.Atoi(port)
	topics := strings.NewReplacer("tour-", "tour-"+rand.Text()+"-")
	shell := newReaderShell(t, "127.0.0.1:"+port)
	for _, step := range steps {
		step.commands = initCommand.ReplaceAllString(step.commands, "$0 --port "+port)
		step.commands = defaultPort.ReplaceAllStringFunc(step.commands, func(address string) string {
			shown, _ := strconv.Atoi(strings.TrimPrefix(address, "127.0.0.1:"))
			return fmt.Sprint("127.0.0.1:", first+shown-7100)
		})
		step.commands, step.shown = topics.Replace(step.commands), topics.Replace(step.shown)
		if !t.Run(fmt.Sprint("line ", step.line), func(t *testing.T) { followStep(t, shell, step) }) {
			return
		}
	}
}

func followStep(t *testing.T, shell *readerShell, step pageStep) {
	needTools(t, step.commands)
	if strings.HasSuffix(step.commands, " demo --keep\n") {
		step.commands, step.shown = untilCtrlC(step.commands), "…\n… http://127.0.0.1:…\n…\n"
	}
	for deadline := time.Now().Add(stepLimit); ; time.Sleep(50 * time.Millisecond) {
		output, ok := shell.run(t, step.commands)
		if ok && step.matches(output) {
			return
		}
		if !onlyReads.MatchString(step.commands) || time.Now().After(deadline) {
			t.Fatalf("%s\nsucceeded: %t, and printed:\n%s\nThe page shows:\n%s", step.commands, ok, output, step.shown)
		}
	}
}

// untilCtrlC stops the demo once it asks for that, and fails unless it then ends well.
func untilCtrlC(command string) string {
	return strings.Replace(strings.TrimSpace(command), "go run ./cmd/replicator", `"$PROGRAM"`, 1) + ` >kept.log 2>&1 &
until grep -qs Ctrl-C kept.log || ! kill -0 $!; do sleep 0.05; done
cat kept.log
kill $!
wait $!
`
}

// needTools skips a step that needs more than Go. No later step may depend on it, unless it needs the same.
func needTools(t *testing.T, commands string) {
	if _, err := exec.LookPath("curl"); err != nil && strings.Contains(commands, "curl ") {
		testenv.Missing(t, "needs curl on the PATH")
	}
	if os.Getenv("KAFKA_BROKERS") == "" && strings.Contains(commands, "kafka") {
		testenv.Missing(t, "needs Kafka: set KAFKA_BROKERS to what `deploy/brokers/brokers.sh start kafka one` prints")
	}
	if os.Getenv("REPLICATOR_PYTHON") == "" && strings.Contains(commands, "python3 ") {
		testenv.Missing(t, "needs the CloudEvents SDK: set REPLICATOR_PYTHON to the absolute path of a Python that has examples/python/requirements.txt")
	}
}
