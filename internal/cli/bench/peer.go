package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

const peerRegions = 3

// preparePeer returns the peer's binary, which it builds into dir if path is a folder.
func preparePeer(ctx context.Context, path, dir string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", fmt.Errorf("--nats must name the peer's source folder or binary: %w", err)
	}
	if !info.IsDir() {
		return filepath.Abs(path)
	}
	binary, err := filepath.Abs(filepath.Join(dir, "natspeer"))
	if err != nil {
		return "", err
	}
	build := interruptible(ctx, "go", "build", "-buildvcs=false", "-o", binary, ".")
	build.Dir, build.Env = path, append(os.Environ(), "GOTMPDIR="+filepath.Dir(binary))
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the peer in %s: %w\n%s", path, err, output)
	}
	return binary, nil
}

// runPeer returns the numbers in the line of JSON that the peer prints.
func runPeer(ctx context.Context, binary, dir string, timeout time.Duration, args []string) (Figures, error) {
	cmd := interruptible(ctx, binary, append(args, "-dir", dir, "-timeout", timeout.String())...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%w\n%s", err, &stderr)
	}
	var fields map[string]any
	err = json.Unmarshal(output, &fields)
	figures := Figures{}
	for name, value := range fields {
		if number, ok := value.(float64); ok {
			figures[name] = number
		}
	}
	if err != nil || figures["events"] == 0 {
		return nil, fmt.Errorf("it printed %.200q, which is not its report; check --nats", output)
	}
	return figures, nil
}

// interruptible gives a program the chance to stop its own children when ctx ends.
func interruptible(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = stopGrace
	return cmd
}
