package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"time"

	"github.com/spf13/cobra"
)

type file struct {
	name string
	mode fs.FileMode
	data []byte
}

// companions returns what every archive holds besides the program.
func companions(checkout fs.FS) ([]file, error) {
	// A completion script holds only the program's name, and asks the program for candidates. So an empty command can generate it, and no built binary has to run.
	root := &cobra.Command{Use: "replicator"}
	var bash, zsh, fish bytes.Buffer
	if err := errors.Join(root.GenBashCompletionV2(&bash, true), root.GenZshCompletion(&zsh), root.GenFishCompletion(&fish, true)); err != nil {
		return nil, err
	}
	files := []file{
		{"completions/replicator.bash", 0o644, bash.Bytes()},
		{"completions/_replicator", 0o644, zsh.Bytes()},
		{"completions/replicator.fish", 0o644, fish.Bytes()},
	}
	for _, top := range []string{"README.md", "docs"} {
		err := fs.WalkDir(checkout, top, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || !isDoc(name) {
				return err
			}
			data, err := fs.ReadFile(checkout, name)
			files = append(files, file{name, 0o644, data})
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("reading the docs: %w", err)
		}
	}
	return files, nil
}

// isDoc leaves out what editors and file managers drop beside the pages.
func isDoc(name string) bool {
	ext := path.Ext(name)
	return path.Base(name)[0] != '.' && (ext == ".md" || ext == ".png" || ext == ".svg")
}

// pack returns a tar.gz that records neither the builder's user nor the time of the build.
func pack(files []file, modified time.Time) ([]byte, error) {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipper)
	for _, f := range files {
		if err := archive.WriteHeader(&tar.Header{Name: f.name, Mode: int64(f.mode), Size: int64(len(f.data)), ModTime: modified}); err != nil {
			return nil, err
		}
		if _, err := archive.Write(f.data); err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), zipper.Close())
	return packed.Bytes(), err
}

// checksums returns the list that `sha256sum -c` and `shasum -c` read.
func checksums(files []file) file {
	list := file{name: "SHA256SUMS", mode: 0o644}
	for _, f := range files {
		list.data = fmt.Appendf(list.data, "%x  %s\n", sha256.Sum256(f.data), f.name)
	}
	return list
}
