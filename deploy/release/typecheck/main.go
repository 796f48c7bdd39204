// Command typecheck finds what would not compile for other platforms, in a
// small part of the time that compiling takes. It checks the program and its
// dependencies with the files that each platform selects. It neither assembles nor links.
//
//	go run ./deploy/release/typecheck darwin/arm64 linux/arm64
package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func main() {
	if len(os.Args) < 2 {
		fmt.Fprintln(os.Stderr, "usage: typecheck OS/ARCH...")
		os.Exit(2)
	}
	for _, target := range os.Args[1:] {
		if err := check(".", "./cmd/replicator", target); err != nil {
			fmt.Fprintf(os.Stderr, "typecheck: %s: %v\n", target, err)
			os.Exit(1)
		}
	}
}

// listed is a package as `go list` describes it.
type listed struct {
	ImportPath, Dir string
	GoFiles         []string
	ImportMap       map[string]string
	Standard        bool
}

type importer func(path string) (*types.Package, error)

func (i importer) Import(path string) (*types.Package, error) { return i(path) }

func check(dir, pattern, target string) error {
	goos, goarch, _ := strings.Cut(target, "/")
	list := exec.Command("go", "list", "-deps", "-buildvcs=false", "-json=ImportPath,Dir,GoFiles,ImportMap,Standard", pattern)
	list.Dir, list.Stderr = dir, os.Stderr
	list.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch)
	output, err := list.Output()
	if err != nil {
		return fmt.Errorf("go list: %w", err)
	}
	positions, checked := token.NewFileSet(), map[string]*types.Package{"unsafe": types.Unsafe}
	// A package is listed after all that it imports.
	for packages := json.NewDecoder(bytes.NewReader(output)); packages.More(); {
		var p listed
		if err := packages.Decode(&p); err != nil {
			return err
		}
		if checked[p.ImportPath] != nil {
			continue
		}
		files := make([]*ast.File, len(p.GoFiles))
		for i, name := range p.GoFiles {
			files[i], err = parser.ParseFile(positions, filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution)
			if err != nil {
				return err
			}
		}
		config := types.Config{
			IgnoreFuncBodies: p.Standard,
			Sizes:            types.SizesFor("gc", goarch),
			Importer: importer(func(path string) (*types.Package, error) {
				return checked[cmp.Or(p.ImportMap[path], path)], nil
			}),
		}
		checked[p.ImportPath], err = config.Check(p.ImportPath, positions, files, nil)
		if err != nil {
			return err
		}
	}
	return nil
}
