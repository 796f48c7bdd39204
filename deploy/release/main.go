// Command release builds the archives of a release, from the checkout in the
// working directory. One commit and one version of Go give the same bytes on
// any machine. build.sh runs it.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

var allTargets = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64"}

// A version goes into file names and the linker's arguments.
var validVersion = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9.+-]{0,63}$`)

func main() {
	out := flag.String("out", "dist", "the directory to write to")
	targets := flag.String("targets", "", "OS/ARCH pairs, with spaces or commas (default: all)")
	version := flag.String("version", "", "the version (default: from Git)")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := release(ctx, *out, *targets, *version)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func release(ctx context.Context, out, targetList, version string) error {
	targets, err := parseTargets(targetList)
	if err != nil {
		return err
	}
	if version != "" && !validVersion.MatchString(version) {
		return fmt.Errorf("VERSION is %q; use up to 64 letters, digits, dots, hyphens and plus signs, as in v1.2.3", version)
	}
	extras, err := companions(os.DirFS("."))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	// Nothing is written to out until all targets are built. If out is inside the checkout, Git would report the later ones as dirty.
	scratch, err := os.MkdirTemp("", "replicator-release-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	var archives []file
	for _, target := range targets {
		fmt.Fprintln(os.Stderr, "building", target)
		p, err := compile(ctx, target, version, filepath.Join(scratch, "replicator"))
		if err != nil {
			return fmt.Errorf("building for %s: %w", target, err)
		}
		data, err := pack(append([]file{{"replicator", 0o755, p.binary}}, extras...), p.committed)
		if err != nil {
			return err
		}
		name := fmt.Sprintf("replicator_%s_%s.tar.gz", p.version, strings.ReplaceAll(target, "/", "_"))
		archives = append(archives, file{name, 0o644, data})
	}
	for _, f := range append(archives, checksums(archives)) {
		path := filepath.Join(out, f.name)
		if err := os.WriteFile(path, f.data, f.mode); err != nil {
			return err
		}
		fmt.Println(path)
	}
	return nil
}

func parseTargets(list string) ([]string, error) {
	targets := strings.Fields(strings.ReplaceAll(list, ",", " "))
	if len(targets) == 0 {
		targets = slices.Clone(allTargets)
	}
	for _, target := range targets {
		if !slices.Contains(allTargets, target) {
			return nil, fmt.Errorf("TARGETS has %q; choose from %s", target, strings.Join(allTargets, ", "))
		}
	}
	slices.Sort(targets)
	return slices.Compact(targets), nil
}
