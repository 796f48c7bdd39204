package fleet

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	anyPort     = "127.0.0.1:0"
	pollPeriod  = 10 * time.Millisecond
	startWithin = 2 * time.Minute
	maxOutput   = 2 << 10
	// errorPrefix begins the error with which the replicator binary exits.
	errorPrefix = "replicator: "
)

// addresses is where a process listens, as its log gives them.
type addresses struct{ HTTP, Link, Debug string }

// process is one run of a node.
type process struct {
	cmd       *exec.Cmd
	log       string
	listening atomic.Pointer[addresses]
	// endedByDrill is set when the drill itself ends the process.
	endedByDrill atomic.Bool
	done         chan struct{}
}

// Exit is the error of a node that ended by itself.
type Exit struct {
	Node string
	// Status is the exit status, or -1 after a signal.
	Status int
	// Output is what the node printed apart from its log.
	Output string
}

func (e *Exit) Error() string {
	return fmt.Sprintf("%s stopped with status %d: %s", e.Node, e.Status, e.Output)
}

// Start runs the node, and returns once it listens. If it refuses to start, the error is an *Exit.
func (n *Node) Start(ctx context.Context) error {
	p, err := n.launch()
	if err != nil {
		return fmt.Errorf("start %s: %w", n.Name, err)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, startWithin, fmt.Errorf("%s was not listening after %s", n.Name, startWithin))
	defer cancel()
	for {
		if found, _ := p.readLog(); found.HTTP != "" {
			p.listening.Store(&found)
			return nil
		}
		select {
		case <-time.After(pollPeriod):
		case <-p.done:
			return n.exit(p)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (n *Node) launch() (*process, error) {
	if err := n.writeFile(); err != nil {
		return nil, err
	}
	log, err := os.Create(n.DataDir + ".log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(n.fleet.executable, "serve", "--config", n.file(), "--log-format", "json",
		"--debug-listen", anyPort, "--until-input-ends", "--clock-offset="+n.Settings.ClockOffset.String())
	cmd.Stdout, cmd.Stderr = n.fleet.janitor.input, log
	cmd.SysProcAttr = ownGroup()
	// Nothing is written to this pipe. The system closes it if the drill dies, and the node then stops.
	if _, err := cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{cmd: cmd, log: log.Name(), done: make(chan struct{})}
	n.process.Store(p)
	go func() {
		defer close(p.done)
		_ = cmd.Wait() // the status is in ProcessState
		p.listening.Store(nil)
		n.http.CloseIdleConnections()
	}()
	return p, nil
}

// readLog returns the addresses that the log has named so far, and the lines that are not records.
func (p *process) readLog() (found addresses, output string) {
	text, err := os.ReadFile(p.log)
	if err != nil {
		return found, err.Error()
	}
	for line := range strings.Lines(string(text)) {
		var record struct{ Msg, HTTP, Link, Address string }
		switch {
		case json.Unmarshal([]byte(line), &record) != nil:
			if len(output) < maxOutput {
				output += line
			}
		case record.Msg == "listening":
			found.HTTP, found.Link = record.HTTP, record.Link
		case record.Msg == "debugging":
			found.Debug = record.Address
		}
	}
	return found, output
}

func (n *Node) exit(p *process) *Exit {
	_, output := p.readLog()
	output = strings.ReplaceAll(output, n.fleet.janitor.dir+string(os.PathSeparator), "")
	return &Exit{n.Name, p.cmd.ProcessState.ExitCode(), strings.TrimPrefix(strings.TrimSpace(output), errorPrefix)}
}

func (p *process) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// addresses is empty while the node does not listen, since its ports may then belong to another process.
func (n *Node) addresses() addresses {
	if p := n.process.Load(); p != nil && !p.ended() {
		if found := p.listening.Load(); found != nil {
			return *found
		}
	}
	return addresses{}
}

// Running reports whether the node listens.
func (n *Node) Running() bool { return n.addresses().HTTP != "" }

// Exited returns how the node ended, if it did so by itself.
func (n *Node) Exited() *Exit {
	if p := n.process.Load(); p != nil && p.ended() && !p.endedByDrill.Load() {
		return n.exit(p)
	}
	return nil
}

// Kill ends the node as a crash does, and waits for it.
func (n *Node) Kill() {
	if p := n.process.Load(); p != nil && !p.ended() {
		p.endedByDrill.Store(true)
		_ = p.cmd.Process.Kill() // fails only if it has ended
		<-p.done
	}
}

// Stop shuts the node down gracefully. If it ends badly, the error is an *Exit.
func (n *Node) Stop(ctx context.Context) error {
	p := n.process.Load()
	p.endedByDrill.Store(true)
	if err := p.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		n.Kill()
	}
	select {
	case <-p.done:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if !p.cmd.ProcessState.Success() {
		return n.exit(p)
	}
	return nil
}
