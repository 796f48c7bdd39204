package dashboard_test

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"testing"
	"testing/fstest"
)

var (
	// importPath matches the path in a static import, a re-export, a dynamic import and the import of a JSDoc type.
	importPath = regexp.MustCompile(`\b(?:from|import)\s*\(?\s*["'](\.\.?/[^"']*)["']`)
	// computedImport matches a dynamic import whose argument is anything but one string.
	computedImport = regexp.MustCompile(`\bimport\s*\(\s*(?:[^"'\s]|["'][^"']*["']\s*[^)\s])`)

	errUnresolved = errors.New("an import names no module")
)

// importsOf returns, for each module, the modules that it imports.
func importsOf(files fs.FS) (map[string][]string, error) {
	imports := map[string][]string{}
	err := fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".js" {
			return err
		}
		text, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		if computed := computedImport.Find(text); computed != nil {
			return fmt.Errorf("%w: %s has %s…", errUnresolved, name, computed)
		}
		imports[name] = nil
		for _, match := range importPath.FindAllSubmatch(text, -1) {
			target := path.Join(path.Dir(name), string(match[1]))
			if _, err := fs.Stat(files, target); err != nil {
				return fmt.Errorf("%w: %s imports %s", errUnresolved, name, target)
			}
			imports[name] = append(imports[name], target)
		}
		return nil
	})
	return imports, err
}

// findCycle returns a chain of imports that ends with the module that it begins with, or nil.
func findCycle(imports map[string][]string) []string {
	acyclic := map[string]bool{}
	var visit func(chain, modules []string) []string
	visit = func(chain, modules []string) []string {
		for _, module := range modules {
			if i := slices.Index(chain, module); i >= 0 {
				return append(chain[i:], module)
			}
			if acyclic[module] {
				continue
			}
			if cycle := visit(append(chain, module), imports[module]); cycle != nil {
				return cycle
			}
			acyclic[module] = true
		}
		return nil
	}
	return visit(nil, slices.Sorted(maps.Keys(imports)))
}

func TestImportsPointOneWay(t *testing.T) {
	t.Parallel()
	imports, err := importsOf(os.DirFS("static/assets"))
	if err != nil {
		t.Fatal(err)
	}
	if cycle := findCycle(imports); cycle != nil {
		t.Errorf("these modules import each other in a cycle: %v", cycle)
	}

	imports["pages/trace.js"] = append(imports["pages/trace.js"], "router.js")
	if findCycle(imports) == nil {
		t.Error("a page that imports the router is not found")
	}
}

func TestACycleIsFoundThroughEveryKindOfImport(t *testing.T) {
	t.Parallel()
	cycle := []string{"a.js", "pages/b.js", "pages/c.js", "a.js"}
	for _, c := range []struct {
		source string
		cycle  []string
		err    error
	}{
		{`import { z } from "../z.js";`, nil, nil},
		{`import { a } from "../a.js";`, cycle, nil},
		{"import {\n  a,\n} from '../a.js';", cycle, nil},
		{`import "../a.js";`, cycle, nil},
		{`export * from "../a.js";`, cycle, nil},
		{`const load = () => import("../a.js");`, cycle, nil},
		{`/** @typedef {import("../a.js").A} A */`, cycle, nil},
		{`import "./c.js";`, []string{"pages/c.js", "pages/c.js"}, nil},
		{`import "./a.js";`, nil, errUnresolved},
		{"import(`../${name}.js`);", nil, errUnresolved},
		{`import("../" + name);`, nil, errUnresolved},
	} {
		imports, err := importsOf(fstest.MapFS{
			"a.js":       {Data: []byte(`import "./z.js"; import "./pages/b.js";`)},
			"pages/b.js": {Data: []byte(`import "../z.js"; import "./c.js";`)},
			"pages/c.js": {Data: []byte(c.source)},
			"z.js":       {},
		})
		if got := findCycle(imports); !errors.Is(err, c.err) || !slices.Equal(got, c.cycle) {
			t.Errorf("%s: got %v, %v; want %v, %v", c.source, got, err, c.cycle, c.err)
		}
	}
}
