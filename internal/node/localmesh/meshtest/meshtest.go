// Package meshtest starts a local mesh for the length of a test.
package meshtest

import (
	"log/slog"
	"testing"
	"time"

	"replicator/internal/node"
	"replicator/internal/node/localmesh"
)

// Start starts the named regions. The test fails if one stops with an error.
func Start(t testing.TB, regions ...string) *localmesh.Mesh {
	t.Helper()
	return StartTuned(t, nil, regions...)
}

// StartTuned is Start with a change to each node's options.
func StartTuned(t testing.TB, tune func(*node.Options), regions ...string) *localmesh.Mesh {
	t.Helper()
	log := slog.New(slog.NewTextHandler(t.Output(), nil))
	m, err := localmesh.Start(localmesh.Options{Dir: t.TempDir(), Regions: regions, Log: log, Tune: tune})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := m.Close(); err != nil {
			t.Errorf("stop the mesh: %v", err)
		}
	})
	return m
}

// Patience is how long Eventually waits. It bounds a hang, and measures nothing.
const Patience = time.Minute

// Eventually waits until check returns nil, and fails the test with its last error if it never does.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatalf("still, after %s: %v", Patience, err)
		}
		time.Sleep(10 * time.Millisecond)
	}
}
