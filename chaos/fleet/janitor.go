package fleet

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
)

// Janitor makes a temporary directory under parent, names it on out, and
// removes it once in ends. It runs as a process of its own, so the directory
// goes even when the drill is killed.
func Janitor(parent string, in io.Reader, out io.Writer) error {
	dir, err := os.MkdirTemp(parent, "replicator-drill-")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(out, dir)
	if err == nil {
		_, err = io.Copy(io.Discard, in)
	}
	return errors.Join(err, os.RemoveAll(dir))
}

// janitor is a running Janitor.
type janitor struct {
	dir string
	// hold is its input. The drill and every node have it open, so that it ends after the last of them.
	hold   *os.File
	cmd    *exec.Cmd
	stderr strings.Builder
}

func startJanitor(executable, parent string) (*janitor, error) {
	in, hold, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer in.Close()
	j := &janitor{hold: hold, cmd: exec.Command(executable, "drill", "janitor", "--dir="+parent)}
	j.cmd.Stdin, j.cmd.Stderr, j.cmd.SysProcAttr = in, &j.stderr, ownGroup()
	out, err := j.cmd.StdoutPipe()
	if err == nil {
		err = j.cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(err, hold.Close())
	}
	line, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		_ = j.close() // its output says more
		return nil, errors.New(j.complaint())
	}
	j.dir = strings.TrimSuffix(line, "\n")
	return j, nil
}

// close returns once the directory is gone.
func (j *janitor) close() error {
	j.hold.Close()
	if err := j.cmd.Wait(); err != nil {
		return fmt.Errorf("remove %s: %w: %s", j.dir, err, j.complaint())
	}
	return nil
}

func (j *janitor) complaint() string {
	return strings.TrimPrefix(strings.TrimSpace(j.stderr.String()), "replicator: ")
}
