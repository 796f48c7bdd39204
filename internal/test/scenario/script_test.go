package scenario

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A step is one command of a script in testdata:
//
//	# a comment
//	> command with arguments
//	| a line of input
//	a line of expected output
//
// Blank lines do not count. A script starts with "> regions", and their names.
type step struct {
	line          int
	command       string
	args          []string
	input, output []string
}

// A story is a script being played on a real mesh.
type story struct {
	*mesh
	// written has the cursor of every write so far.
	written []string
}

func TestScripts(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no scripts: %v", err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) { play(t, path) })
	}
}

func play(t *testing.T, path string) {
	text, err := os.ReadFile(path)
	must(t, err)
	steps, err := parseScript(string(text))
	if err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	s := &story{mesh: start(t, strings.Join(steps[0].args, " "))}
	var at step
	defer func() {
		if t.Failed() {
			t.Logf("at %s:%d: %s %s", path, at.line, at.command, strings.Join(at.args, " "))
		}
	}()
	for _, at = range steps[1:] {
		c, known := commands[at.command]
		if !known {
			t.Fatal("there is no such command")
		}
		if len(at.args) < len(strings.Fields(c.needs)) {
			t.Fatalf("the command needs %s", c.needs)
		}
		if got := c.run(s, at); !slices.Equal(got, at.output) {
			t.Fatalf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(at.output, "\n"))
		}
	}
}

func parseScript(text string) ([]step, error) {
	var steps []step
	for i, line := range strings.Split(text, "\n") {
		words := strings.Fields(line)
		switch {
		case len(words) == 0 || strings.HasPrefix(line, "#"):
		case words[0] == ">" && len(words) > 1:
			steps = append(steps, step{line: i + 1, command: words[1], args: words[2:]})
		case len(steps) == 0:
			return nil, fmt.Errorf("line %d comes before any command", i+1)
		case words[0] == "|":
			steps[len(steps)-1].input = append(steps[len(steps)-1].input, strings.TrimPrefix(line, "| "))
		default:
			steps[len(steps)-1].output = append(steps[len(steps)-1].output, strings.TrimSpace(line))
		}
	}
	if len(steps) < 2 || steps[0].command != "regions" {
		return nil, fmt.Errorf("a script needs %q, and then more commands", "> regions")
	}
	return steps, nil
}
