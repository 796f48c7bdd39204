package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"
)

func TestAnArchiveDependsOnlyOnContentAndCommit(t *testing.T) {
	committed := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	archiveOf := func(checkout fstest.MapFS) []byte {
		files, err := companions(checkout)
		if err != nil {
			t.Fatal(err)
		}
		data, err := pack(append([]file{{"replicator", 0o755, []byte("program")}}, files...), committed)
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	clean := archiveOf(fstest.MapFS{"README.md": {Data: []byte("a")}, "docs/runbook/b.md": {Data: []byte("b")}})
	used := archiveOf(fstest.MapFS{
		"README.md":         {Data: []byte("a"), Mode: 0o600, ModTime: time.Now()},
		"docs/runbook/b.md": {Data: []byte("b"), Mode: 0o777},
		"docs/.DS_Store":    {}, "docs/._b.md": {}, "docs/b.md~": {}, "mesh/ca-key.pem": {},
	})
	if !bytes.Equal(clean, used) {
		t.Error("modes, times or stray files of the checkout changed the archive")
	}

	unzipped, err := gzip.NewReader(bytes.NewReader(clean))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for entries := tar.NewReader(unzipped); ; {
		h, err := entries.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		if !h.ModTime.Equal(committed) || h.Uid != 0 || h.Uname != "" || h.Size == 0 {
			t.Errorf("header %+v", h)
		}
		got = append(got, fmt.Sprintf("%o %s", h.Mode, h.Name))
	}
	want := []string{
		"755 replicator", "644 completions/replicator.bash", "644 completions/_replicator",
		"644 completions/replicator.fish", "644 README.md", "644 docs/runbook/b.md",
	}
	if !slices.Equal(got, want) {
		t.Errorf("the archive holds %q, not %q", got, want)
	}
}

func TestChecksumsAreInTheFormOfSha256sum(t *testing.T) {
	const want = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad  a.tar.gz\n"
	if got := checksums([]file{{name: "a.tar.gz", data: []byte("abc")}}); string(got.data) != want {
		t.Errorf("got %q", got.data)
	}
}

func TestTargetsAreSortedAndDefaultToAll(t *testing.T) {
	for list, want := range map[string]string{
		"":                                      "darwin/amd64 darwin/arm64 linux/amd64 linux/arm64",
		"linux/arm64, darwin/arm64 linux/arm64": "darwin/arm64 linux/arm64",
	} {
		if got, err := parseTargets(list); err != nil || strings.Join(got, " ") != want {
			t.Errorf("%q gave %q, %v", list, got, err)
		}
	}
}

func TestBadInputIsRefusedBeforeAnythingIsWritten(t *testing.T) {
	for _, c := range []struct{ targets, version, want string }{
		{"macos/arm64", "", "darwin/arm64"},
		{"", "release/1", "v1.2.3"},
		{"", "v1 beta", "v1.2.3"},
	} {
		out := filepath.Join(t.TempDir(), "dist")
		if err := release(t.Context(), out, c.targets, c.version); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v gave %v", c, err)
		}
		if _, err := os.Stat(out); err == nil {
			t.Errorf("%+v made the directory", c)
		}
	}
}
