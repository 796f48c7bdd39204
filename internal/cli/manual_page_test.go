package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"replicator/internal/test/testenv"
)

// A pageStep is a block of commands in a page, with the output shown below it, if any.
type pageStep struct {
	line            int
	commands, shown string
}

var (
	codeOutsideBlocks = regexp.MustCompile("^(    |\t|\\s*(```|~~~|<pre))|`(\\./)?(replicator|go|curl|python3) ")
	markdownLink      = regexp.MustCompile(`\]\(([^)#]*)[^)]*\)`)
)

// parsePage refuses code in any other form, so that no command escapes the test.
func parsePage(text string) (steps []pageStep, err error) {
	var block *string
	for i, line := range strings.Split(text, "\n") {
		switch {
		case block != nil && line == "```":
			block = nil
		case block != nil:
			*block += line + "\n"
		case line == "```sh":
			steps = append(steps, pageStep{line: i + 1})
			block = &steps[len(steps)-1].commands
		case line == "```text" && len(steps) > 0 && steps[len(steps)-1].shown == "":
			block = &steps[len(steps)-1].shown
		case codeOutsideBlocks.MatchString(line):
			return nil, fmt.Errorf("line %d has code that would not be run; put commands in an sh block, and their output in one text block", i+1)
		}
	}
	if block != nil || len(steps) == 0 {
		return nil, errors.New("a block is not closed, or there is none")
	}
	return steps, nil
}

// matches compares whole lines, whatever their spacing. A … stands for any text, and alone for any lines.
func (s pageStep) matches(output string) bool {
	if s.shown == "" {
		return true
	}
	var pattern, got strings.Builder
	for line := range strings.Lines(s.shown) {
		line = strings.Join(strings.Fields(line), " ")
		if line == "…" {
			pattern.WriteString(`(.*\n)*`)
		} else {
			pattern.WriteString(strings.ReplaceAll(regexp.QuoteMeta(line), "…", ".+") + `\n`)
		}
	}
	for line := range strings.Lines(output) {
		// A region that has just been started may need a moment, and logs when it pleases.
		if !strings.HasPrefix(line, "trying again: ") && !strings.HasPrefix(line, "time=") {
			got.WriteString(strings.Join(strings.Fields(line), " ") + "\n")
		}
	}
	return regexp.MustCompile("^" + pattern.String() + "$").MatchString(got.String())
}

func readPage(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(testenv.Root(t), name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestAPageCannotHideACommandOrAWrongOutput(t *testing.T) {
	const block = "```sh\ntrue\n```\n"
	for _, hidden := range []string{"```bash\nls\n```", "    ls", "  ```sh\nls", "Run `replicator status`.", "```sh\nls", "```text\na\n```\n```text\nb\n```"} {
		if _, err := parsePage(block + hidden); err == nil {
			t.Errorf("%q was let through", hidden)
		}
	}
	step := pageStep{shown: "…\nacme  2  …\n"}
	for output, want := range map[string]bool{"KEY\nacme 2 x\n": true, "acme 2 x": true, "acme 22 x\n": false, "acme 2 x\nmore\n": false, "": false} {
		if step.matches(output) != want {
			t.Errorf("%q matches: %t", output, !want)
		}
	}
}

func TestTheReadmeLinksEveryPageAndNoneThatIsMissing(t *testing.T) {
	root := os.DirFS(testenv.Root(t))
	for _, page := range []string{"README.md", "docs/tutorial.md"} {
		for _, link := range markdownLink.FindAllStringSubmatch(readPage(t, page), -1) {
			if _, err := fs.Stat(root, filepath.Join(filepath.Dir(page), link[1])); err != nil && !strings.Contains(link[1], "://") {
				t.Errorf("%s has a dead link: %v", page, err)
			}
		}
	}
	_, table, _ := strings.Cut(readPage(t, "README.md"), "\n## Manual\n")
	err := fs.WalkDir(root, "docs", func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".md" && !strings.Contains(table, "]("+path+")") {
			t.Errorf("the README's table lacks %s", path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
