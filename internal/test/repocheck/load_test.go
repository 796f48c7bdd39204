package repocheck

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

const (
	module = "replicator/"
	root   = "../../.."
)

// listed is a package as `go list` describes it.
type listed struct {
	ImportPath, Name, Dir, Export string
	GoFiles, Imports              []string
}

func goList(args ...string) (map[string]listed, error) {
	list := exec.Command("go", append([]string{"list", "-buildvcs=false", "-json=ImportPath,Name,Dir,Export,GoFiles,Imports"}, args...)...)
	list.Dir, list.Stderr = root, os.Stderr
	output, err := list.Output()
	all := map[string]listed{}
	for packages := json.NewDecoder(bytes.NewReader(output)); err == nil && packages.More(); {
		var p listed
		err = packages.Decode(&p)
		all[p.ImportPath] = p
	}
	return all, err
}

// compiled has the export data of the public packages and the fold, and of all that they and the fixtures import.
var compiled = sync.OnceValues(func() (map[string]listed, error) {
	return goList("-export", "-deps", "./client", "./chaos", "./dedup", "./transport", "./internal/region/catalog", "math/rand/v2")
})

// source is a package with its types.
type source struct {
	*types.Package
	info      *types.Info
	files     []*ast.File
	positions *token.FileSet
}

// load reads a package of this module, without its tests.
func load(t *testing.T, path string) source {
	t.Helper()
	p, texts := must(compiled())[path], map[string]string{}
	if len(p.GoFiles) == 0 {
		t.Fatalf("%s is gone, or the fold no longer imports it", path)
	}
	for _, name := range p.GoFiles {
		texts[name] = string(must(os.ReadFile(filepath.Join(p.Dir, name))))
	}
	return typeCheck(path, texts)
}

func typeCheck(path string, texts map[string]string) source {
	s := source{positions: token.NewFileSet(), info: &types.Info{Types: map[ast.Expr]types.TypeAndValue{}, Uses: map[*ast.Ident]types.Object{}}}
	for name, text := range texts {
		s.files = append(s.files, must(parser.ParseFile(s.positions, name, text, parser.SkipObjectResolution)))
	}
	config := types.Config{Importer: importer.ForCompiler(s.positions, "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(must(compiled())[path].Export)
	})}
	s.Package = must(config.Check(path, s.positions, s.files, s.info))
	return s
}

// short names a package of this module as the tables here do.
func short(path string) string {
	return strings.TrimPrefix(strings.TrimPrefix(path, module), "internal/")
}

// long is the inverse of short.
func long(name string) string {
	if _, err := os.Stat(filepath.Join(root, name)); err == nil {
		return module + name
	}
	return module + "internal/" + name
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
