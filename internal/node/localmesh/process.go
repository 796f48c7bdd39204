package localmesh

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
)

const logTail = 4096

// Process is a region in a process of its own, which stops if its parent dies.
type Process struct {
	Cmd *exec.Cmd
	// Exited is closed once the process has ended.
	Exited chan struct{}

	log string
	err error
}

// Serve runs the serve command on base.yaml, and appends its output to base.log.
func Serve(executable, base string, flags ...string) (*Process, error) {
	log, err := os.OpenFile(base+".log", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(executable, append([]string{"serve", "--config", base + ".yaml", "--until-input-ends"}, flags...)...)
	cmd.Stdout, cmd.Stderr = log, log
	if _, err := cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &Process{Cmd: cmd, Exited: make(chan struct{}), log: log.Name()}
	go func() {
		defer close(p.Exited)
		p.err = cmd.Wait()
	}()
	return p, nil
}

// Kill ends the process as a crash does, and waits for it.
func (p *Process) Kill() {
	_ = p.Cmd.Process.Kill() // fails only if it has ended
	<-p.Exited
}

// Wait waits for the process. If it ends badly, the error quotes the end of its log.
func (p *Process) Wait() error {
	<-p.Exited
	if p.err == nil {
		return nil
	}
	log, _ := os.ReadFile(p.log)
	return fmt.Errorf("ended with %w; its log ends:\n%s", p.err, strings.TrimSpace(string(log[max(0, len(log)-logTail):])))
}
