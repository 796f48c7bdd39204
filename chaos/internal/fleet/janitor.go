package fleet

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const (
	// janitorVariable is set in the janitor's environment. A program that names itself
	// as the executable finds it there, and so does not start copies of itself without end.
	janitorVariable = "REPLICATOR_DRILL_JANITOR"
	// abandonAfter is how long a janitor that has named no directory gets to end by itself.
	abandonAfter = 5 * time.Second
)

// janitor is a process of the executable's hidden command `drill janitor`. It makes a
// temporary directory, prints its name, and removes it once its input ends. As a
// process of its own, it does so even when the drill is killed.
type janitor struct {
	dir string
	// input is held open by the drill and by every node, so that it ends after the last of them.
	input  *os.File
	cmd    *exec.Cmd
	stderr strings.Builder
}

func startJanitor(ctx context.Context, executable, parent string) (*janitor, error) {
	if os.Getenv(janitorVariable) != "" {
		return nil, errors.New("a drill has started this program in place of the replicator binary")
	}
	j := &janitor{cmd: exec.Command(executable, "drill", "janitor", "--dir="+parent)}
	firstLine, err := j.launch()
	if err != nil {
		return nil, fmt.Errorf("run the replicator binary: %w", err)
	}
	var line string
	select {
	case line = <-firstLine:
	case <-time.After(startWithin):
	case <-ctx.Done():
	}
	j.dir = strings.TrimSuffix(line, "\n")
	if strings.HasPrefix(filepath.Base(j.dir), "replicator-drill-") {
		return j, nil
	}

	kill := time.AfterFunc(abandonAfter, func() { _ = j.cmd.Process.Kill() }) // fails only if it has ended
	defer kill.Stop()
	_ = j.close() // its output says more
	if strings.HasPrefix(j.stderr.String(), errorPrefix) {
		return nil, fmt.Errorf("make a directory for the drill: %s; name another with --dir", j.complaint())
	}
	return nil, fmt.Errorf("%s did not answer as the replicator binary does; it printed %.200q", executable, line+j.complaint())
}

// launch starts the process. The channel gets its first line, or all of its output if that has none.
func (j *janitor) launch() (<-chan string, error) {
	stdin, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	j.input = input
	j.cmd.Stdin, j.cmd.Stderr = stdin, &j.stderr
	j.cmd.Env = append(os.Environ(), janitorVariable+"=1")
	j.cmd.SysProcAttr = ownGroup()
	j.cmd.WaitDelay = abandonAfter // a child of the wrong program may keep its output open
	stdout, err := j.cmd.StdoutPipe()
	if err == nil {
		err = j.cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(err, input.Close())
	}
	firstLine := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(stdout).ReadString('\n') // the caller checks the line
		firstLine <- line
	}()
	return firstLine, nil
}

// close returns once the directory is gone.
func (j *janitor) close() error {
	j.input.Close()
	if err := j.cmd.Wait(); err != nil {
		return fmt.Errorf("remove %s: %w: %s", j.dir, err, j.complaint())
	}
	return nil
}

func (j *janitor) complaint() string {
	return strings.TrimPrefix(strings.TrimSpace(j.stderr.String()), errorPrefix)
}
