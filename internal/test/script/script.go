// Package script runs tests that are written as stories, in text files.
//
// A line that starts with "# " is narration. Any other line at the margin is a command, and the
// indented lines after it are what it must print:
//
//	# Nothing is held yet, so the batch waits.
//	offer b1 from=virginia
//	  waits for a1
//
// `go test -update` writes what the commands print into the files.
package script

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "write the output of the commands into the scripts")

const indent = "  "

// Command is one line of a script: a name, plain arguments, and options written as key=value.
type Command struct {
	Name    string
	Args    []string
	Options map[string]string
}

// Run plays each .txt file of a folder as a subtest. For each it calls begin, which returns the
// function that carries out a command and returns its output.
func Run(t *testing.T, dir string, begin func(*testing.T) func(Command) string) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "*.txt"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no scripts in %s: %v", dir, err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			played := play(string(text), begin(t))
			if *update {
				err = os.WriteFile(path, []byte(played), 0o600)
			} else if line, want, got := firstDifference(string(text), played); line > 0 {
				t.Errorf("%s:%d: got %q, want %q; the whole run:\n%s", path, line, got, want, played)
			}
			if err != nil {
				t.Fatal(err)
			}
		})
	}
}

// play returns the script with the output that its commands really give.
func play(text string, do func(Command) string) string {
	var played strings.Builder
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, indent) {
			continue
		}
		line = strings.TrimSpace(line)
		played.WriteString(line + "\n")
		if line == "" || line[0] == '#' {
			continue
		}
		for output := range strings.Lines(do(parse(line))) {
			played.WriteString(indent + strings.TrimSuffix(output, "\n") + "\n")
		}
	}
	return played.String()
}

func parse(line string) Command {
	words := strings.Fields(line)
	c := Command{Name: words[0], Options: map[string]string{}}
	for _, word := range words[1:] {
		if key, value, isOption := strings.Cut(word, "="); isOption {
			c.Options[key] = value
		} else {
			c.Args = append(c.Args, word)
		}
	}
	return c
}

// firstDifference returns line 0 for equal texts.
func firstDifference(a, b string) (line int, inA, inB string) {
	for line = 1; a != "" || b != ""; line++ {
		inA, a, _ = strings.Cut(a, "\n")
		inB, b, _ = strings.Cut(b, "\n")
		if inA != inB {
			return line, inA, inB
		}
	}
	return 0, "", ""
}
