package repocheck

import (
	"fmt"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const maxSubsystems = 20

// libraries are the packages that users may import, beside client.
var libraries = []string{"vclock", "conflict", "dedup", "saga", "windowing", "transport", "chaos"}

// outside has the rules for the folders outside internal/, whose comments are written for users.
// Programs and chaos may import anything that makes no cycle.
var outside = map[string][]string{
	"client": {}, "vclock": {}, "examples": {"client"},
	"conflict": {"base", "vclock"}, "saga": {"base", "vclock"}, "windowing": {"base", "vclock"}, "transport": {"base", "vclock"},
	"dedup": {"base", "storage", "vclock"},
}

// tree says, for each folder at the top or directly in internal/, which others it imports or may import.
type tree map[string][]string

func folderOf(path string) string {
	folder, _, _ := strings.Cut(short(path), "/")
	return folder
}

func importsOf(packages map[string]listed) tree {
	imports := tree{}
	for path, p := range packages {
		from := folderOf(path)
		for _, imported := range p.Imports {
			if to := folderOf(imported); strings.HasPrefix(imported, module) && to != from && !slices.Contains(imports[from], to) {
				imports[from] = append(imports[from], to)
			}
		}
	}
	return imports
}

var mayImport = regexp.MustCompile(`It may import\s([^.]*)\.`)

// declaredImports reads the sentence "It may import a, b and c." from the package comment of each subsystem.
func declaredImports(t *testing.T) tree {
	declared := tree{}
	for _, entry := range must(os.ReadDir(filepath.Join(root, "internal"))) {
		path := filepath.Join(root, "internal", entry.Name(), "doc.go")
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.PackageClauseOnly|parser.ParseComments)
		if err != nil {
			t.Fatalf("each folder in internal/ is a subsystem, with its package comment in doc.go: %v", err)
		}
		sentence := mayImport.FindStringSubmatch(file.Doc.Text())
		if sentence == nil {
			t.Fatalf("%s does not say what it may import", path)
		}
		names := strings.Fields(strings.ReplaceAll(sentence[1], ",", " "))
		declared[entry.Name()] = slices.DeleteFunc(names, func(word string) bool { return word == "and" })
	}
	return declared
}

// beyond returns each import that allowed has a rule for, and forbids.
func (imports tree) beyond(allowed tree) (faults []string) {
	for from, rule := range allowed {
		for _, to := range imports[from] {
			if !slices.Contains(rule, to) {
				faults = append(faults, from+" imports "+to)
			}
		}
	}
	slices.Sort(faults)
	return faults
}

// cyclic returns the folders that cannot be put in layers, each above all that it imports.
func (imports tree) cyclic() []string {
	left := maps.Clone(imports)
	for before := -1; len(left) != before; {
		before = len(left)
		maps.DeleteFunc(left, func(_ string, below []string) bool {
			return !slices.ContainsFunc(below, func(folder string) bool { return left[folder] != nil })
		})
	}
	return slices.Sorted(maps.Keys(left))
}

func TestImportsPointOneWay(t *testing.T) {
	t.Parallel()
	packages, declared := must(goList("./...")), declaredImports(t)
	for _, p := range packages {
		must(os.ReadDir(p.Dir)) // so that `go test` caches no result past a change there
	}
	if len(declared) > maxSubsystems {
		t.Errorf("internal/ has %d folders; keep to %d", len(declared), maxSubsystems)
	}
	imports := importsOf(packages)
	for _, fault := range imports.beyond(declared) {
		t.Errorf("%s, which its doc.go does not allow", fault)
	}
	for _, fault := range imports.beyond(outside) {
		t.Errorf("%s, which its users would have to build", fault)
	}
	maps.Copy(imports, declared)
	if folders := imports.cyclic(); len(folders) > 0 {
		t.Errorf("these import one another, or may, or stand on those that do: %v", folders)
	}
}

func TestUsersCanImportOnlyTheClientAndTheLibraries(t *testing.T) {
	t.Parallel()
	var public []string
	for path, p := range must(goList("./...")) {
		if p.Name != "main" && len(p.GoFiles) > 0 && !strings.Contains(path, "/internal/") {
			public = append(public, short(path))
		}
	}
	slices.Sort(public)
	if want := slices.Sorted(slices.Values(append([]string{"client"}, libraries...))); !slices.Equal(public, want) {
		t.Errorf("users can import %v, want %v; what they can import is kept for good", public, want)
	}
}

func TestTheFoldIsHandedItsRulesAndRecords(t *testing.T) {
	t.Parallel()
	packages := must(goList("./..."))
	handed := packages[module+"internal/region/catalog"].Imports
	// The fold keeps the members, versions and frontiers in its Progress, and reads none of their records.
	shared := strings.Fields("fold fold/task journal/batch rules mesh/membership mesh/sources mesh/versions mesh/views")
	for _, path := range packages[module+"internal/fold"].Imports {
		if strings.HasPrefix(path, module) && slices.Contains(handed, path) && !slices.Contains(shared, short(path)) {
			t.Errorf("the fold imports %s, which only the catalog should", path)
		}
	}
	if len(handed) == 0 {
		t.Error("the catalog has moved")
	}
}

func TestAWrongImportIsFound(t *testing.T) {
	imports := importsOf(map[string]listed{
		module + "internal/fold/keyed":   {Imports: []string{"fmt", module + "internal/fold", module + "internal/region/catalog"}},
		module + "internal/region":       {Imports: []string{module + "internal/fold", module + "vclock"}},
		module + "internal/base/problem": {Imports: []string{module + "vclock"}},
		module + "client":                {Imports: []string{module + "internal/base/units"}},
	})
	if got := fmt.Sprint(imports.beyond(tree{"fold": {"base"}, "region": {"fold", "vclock"}})); got != "[fold imports region]" {
		t.Errorf("beyond what is declared: %s", got)
	}
	if got := fmt.Sprint(imports.beyond(outside)); got != "[client imports base]" {
		t.Errorf("beyond the rules for users' packages: %s", got)
	}
	if got := fmt.Sprint(imports.cyclic()); got != "[fold region]" {
		t.Errorf("in a cycle: %s", got)
	}
}
