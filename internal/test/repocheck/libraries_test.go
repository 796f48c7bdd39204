package repocheck

import (
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var hiddenType = regexp.MustCompile(`/internal/|google\.golang\.org/protobuf`)

// leaks returns the parts of a package's API that name a type which its users cannot.
func leaks(p *types.Package) []string {
	lines := exported(p)
	for _, name := range p.Scope().Names() {
		if o, isType := p.Scope().Lookup(name).(*types.TypeName); isType && o.Exported() {
			// The method set has what an unexported embedded field promotes, too.
			for method := range types.NewMethodSet(types.NewPointer(o.Type())).Methods() {
				if method.Obj().Exported() {
					lines = append(lines, name+"."+method.Obj().Name()+" "+spell(p, method.Type()))
				}
			}
		}
	}
	return slices.DeleteFunc(lines, func(line string) bool { return !hiddenType.MatchString(line) })
}

func TestNoLibraryNamesAnInternalType(t *testing.T) {
	t.Parallel()
	for _, name := range libraries {
		for _, line := range leaks(load(t, module+name).Package) {
			t.Errorf("%s: %s", name, line)
		}
	}
}

func TestAnInternalTypeIsFoundWhereverItShows(t *testing.T) {
	for declarations, want := range map[string]bool{
		"func F(codec.Writer) {}":         true,
		"type T = codec.Writer":           true,
		"type T struct{ R codec.Reader }": true,
		"type t struct{}; func (t) M() (w codec.Writer) { return }; type T struct{ t }": true,
		"type T struct{ r codec.Reader }":                                               false,
	} {
		if got := leaks(fixture("replicator/internal/base/codec", declarations).Package); (len(got) > 0) != want {
			t.Errorf("%s: found %q", declarations, got)
		}
	}
}

func TestEachLibraryHasACommentAndAnExampleThatRuns(t *testing.T) {
	t.Parallel()
	for _, name := range libraries {
		var files []*ast.File
		positions := token.NewFileSet()
		for _, path := range must(filepath.Glob(filepath.Join(root, name, "*.go"))) {
			files = append(files, must(parser.ParseFile(positions, path, nil, parser.ParseComments)))
		}
		manual := must(doc.NewFromFiles(positions, files, module+name))
		if manual.Doc == "" {
			t.Errorf("%s has no package comment", name)
		}
		if !slices.ContainsFunc(manual.Examples, func(e *doc.Example) bool { return e.Output != "" }) {
			t.Errorf("%s has no Example with an output", name)
		}
	}
}

func TestTheDaemonIsBuiltOnEachLibrary(t *testing.T) {
	t.Parallel()
	used := must(goList("-deps", "./cmd/replicator"))
	for _, name := range libraries {
		if _, found := used[module+name]; !found {
			t.Errorf("the program does not use %s", name)
		}
	}
}

func TestAProgramInAnotherModuleUsesEachLibrary(t *testing.T) {
	t.Parallel()
	dir, checkout := t.TempDir(), must(filepath.Abs(root))
	program := must(os.ReadFile("testdata/stranger/main.go"))
	for _, name := range libraries {
		if !strings.Contains(string(program), `"`+module+name+`"`) {
			t.Errorf("the program does not import %s", name)
		}
	}
	for name, text := range map[string][]byte{
		"main.go": program,
		// With our requirements and sums, it needs nothing that building this module has not fetched.
		"go.mod": must(os.ReadFile(filepath.Join(root, "go.mod"))),
		"go.sum": must(os.ReadFile(filepath.Join(root, "go.sum"))),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), text, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	goIn := func(args ...string) string {
		command := exec.CommandContext(t.Context(), "go", args...)
		command.Dir, command.Stderr, command.Env = dir, t.Output(), append(os.Environ(), "GOWORK=off")
		output, err := command.Output()
		if err != nil {
			t.Fatalf("go %s: %v", args[0], err)
		}
		return string(output)
	}
	goIn("mod", "edit", "-module=example.com/stranger", "-require=replicator@v0.0.0", "-replace=replicator="+checkout)
	if got, want := goIn("run", "."), string(must(os.ReadFile("testdata/stranger/output.txt"))); got != want {
		t.Errorf("it printed:\n%s\nwant:\n%s", got, want)
	}
}
