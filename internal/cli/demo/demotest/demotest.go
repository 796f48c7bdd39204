// Package demotest starts the regions of `demo --keep` for the length of a test, without the story.
package demotest

import (
	"testing"

	"replicator/internal/cli/demo"
)

// Start starts sao-paulo, virginia and frankfurt, empty, with the /demo routes.
func Start(t testing.TB) *demo.Mesh {
	t.Helper()
	m, err := demo.Start(t.TempDir(), true)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := m.Close(); err != nil {
			t.Errorf("stop the demo: %v", err)
		}
	})
	return m
}

// StartLive is Start with the demo's rules and traffic. The test fails if any of the traffic does.
func StartLive(t testing.TB) *demo.Mesh {
	t.Helper()
	m := Start(t)
	stop, err := m.StartTraffic(t.Context(), func(err error) { t.Error(err) })
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	return m
}
