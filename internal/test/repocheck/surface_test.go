package repocheck

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "add what is new to the lists in testdata/surface")

// surfaces gives one line for each thing that users can depend on. A change to the thing changes its line.
var surfaces = map[string]func(*testing.T) []string{
	"go": goSurface, "http": httpSurface, "grpc": grpcSurface, "commands": commandSurface,
	"files": fileSurface, "metrics": metricSurface, "alarms": alarmSurface,
}

func TestTheReleasedSurfaceIsKept(t *testing.T) {
	t.Parallel()
	for name, list := range surfaces {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if err := hold(filepath.Join("testdata", "surface", name+".txt"), list(t), *update); err != nil {
				t.Error(err)
			}
		})
	}
}

// hold compares lines with a list. Even an update takes nothing out of it.
func hold(path string, lines []string, update bool) error {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	lines = slices.Compact(slices.Sorted(slices.Values(lines)))
	kept := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	switch gone, added := without(kept, lines), without(lines, kept); {
	case len(lines) == 0:
		return fmt.Errorf("nothing was found for %s", path)
	case gone != "":
		return fmt.Errorf("users depend on these lines of %s, which are gone or changed; put them back:\n%s", path, gone)
	case added != "" && update:
		return errors.Join(os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	case added != "":
		return fmt.Errorf("these are new; to keep them for good in %s, run `go test ./internal/test/repocheck -update`:\n%s", path, added)
	}
	return nil
}

func without(lines, others []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) }), "\n")
}

func TestAListOnlyGrows(t *testing.T) {
	path := filepath.Join(t.TempDir(), "list.txt")
	for _, step := range []struct {
		lines  string
		update bool
		want   string
	}{
		{"", true, "nothing was found"},
		{"b a", true, ""},
		{"a b", false, ""},
		{"a b c", false, "these are new"},
		{"a b c", true, ""},
		{"a b", false, "gone or changed"},
		{"a b C", true, "gone or changed"},
		{"a b c", false, ""},
	} {
		err := hold(path, strings.Fields(step.lines), step.update)
		if (err == nil) != (step.want == "") || !strings.Contains(fmt.Sprint(err), step.want) {
			t.Fatalf("%+v gives %v", step, err)
		}
	}
}
