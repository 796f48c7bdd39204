// Package testenv finds what tests need from outside the repository. A test
// that lacks it is skipped, or fails when REPLICATOR_TEST_ALL=1.
package testenv

import (
	"os"
	"path/filepath"
	"testing"
)

// Missing skips or fails the test. The message says how to get what is missing.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("REPLICATOR_TEST_ALL") == "1" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// Root returns the directory that holds go.mod.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
		if dir == filepath.Dir(dir) {
			t.Fatal("no go.mod above the working directory")
		}
		dir = filepath.Dir(dir)
	}
}

// Shared returns the path of a file in the folder of public test data, such as
// "data/azure-llm/conv.csv".
func Shared(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("REPLICATOR_SHARED")
	if dir == "" {
		dir = filepath.Join(Root(t), "..", "shared")
	}
	path := filepath.Join(dir, filepath.FromSlash(name))
	if _, err := os.Stat(path); err != nil {
		Missing(t, "needs the public test data %s: put it in ../shared or set REPLICATOR_SHARED (docs/contributing.md lists the sources)", name)
	}
	return path
}
