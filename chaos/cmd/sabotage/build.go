package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// moduleRoot returns the directory of the go.mod above the working directory.
func moduleRoot(ctx context.Context) (string, error) {
	out, err := exec.CommandContext(ctx, "go", "list", "-f", "{{.Module.Dir}}", "replicator/chaos/cmd/simulate").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("find the source; run this in a checkout of replicator: %w: %s", err, out)
	}
	return strings.TrimSpace(string(out)), nil
}

// apply returns the edited text of each file, by its path. It writes nothing.
func apply(root string, edits []edit) (map[string]string, error) {
	texts := map[string]string{}
	for _, e := range edits {
		path := filepath.Join(root, filepath.FromSlash(e.file))
		if _, read := texts[path]; !read {
			text, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			texts[path] = string(text)
		}
		if n := strings.Count(texts[path], e.old); n != 1 {
			return nil, fmt.Errorf("%s has %q %d times instead of once; adapt the fault in chaos/cmd/sabotage/faults.go", e.file, e.old, n)
		}
		texts[path] = strings.Replace(texts[path], e.old, e.new, 1)
	}
	return texts, nil
}

// build compiles a command of chaos/cmd with edits, which only the compiler sees. All that it writes goes to dir.
func build(ctx context.Context, root, dir, command, name string, edits []edit) (program string, _ error) {
	texts, err := apply(root, edits)
	if err != nil {
		return "", err
	}
	replace := map[string]string{}
	for path, text := range texts {
		replace[path] = filepath.Join(dir, fmt.Sprintf("edited-%d.go", len(replace)))
		if err := os.WriteFile(replace[path], []byte(text), 0o600); err != nil {
			return "", err
		}
	}
	overlay, err := json.Marshal(map[string]any{"Replace": replace})
	if err != nil {
		return "", err
	}
	overlayPath, program := filepath.Join(dir, "overlay.json"), filepath.Join(dir, name+".exe")
	if err := os.WriteFile(overlayPath, overlay, 0o600); err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, "go", "build", "-overlay", overlayPath, "-buildvcs=false", "-ldflags=-s -w", "-o", program, "./chaos/cmd/"+command)
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", command, err, out)
	}
	return program, nil
}
