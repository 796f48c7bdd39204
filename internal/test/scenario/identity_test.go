package scenario

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"replicator/internal/config"
	"replicator/internal/datadir"
	"replicator/internal/storage/disk"
)

func TestAFlippedBitInTheIncarnationStopsTheRegionAndFailsTheCheck(t *testing.T) {
	m := start(t, "a b")
	m.publish("a", "s", events("1"))
	m.converge(1)
	must(t, m.Stop("a"))
	path := filepath.Join(m.DataDir("a"), "identity.json")
	sound, err := os.ReadFile(path)
	must(t, err)
	flipped := bytes.Clone(sound)
	flipped[regexp.MustCompile(`"incarnation": "\d+"`).FindIndex(sound)[1]-2] ^= 1
	must(t, os.WriteFile(path, flipped, 0o600))
	if err := m.Restart("a"); err == nil || !strings.Contains(err.Error(), path) {
		t.Fatalf("the start gives %v", err)
	}
	report, err := datadir.Check(t.Context(), m.DataDir("a"))
	if err != nil || len(report.Faults) != 1 || report.Faults[0].File != path {
		t.Fatalf("the check gives %+v, %v", report, err)
	}
	must(t, os.WriteFile(path, sound, 0o600))
	must(t, m.Restart("a"))
	m.publish("a", "s", events("2"))
	m.converge(2)
}

// After a change of members, `peers` no longer vouches for the founders.
func TestNoFlippedBitInTheIdentityOfAFounderOrARejoinedRegionGoesUnnoticed(t *testing.T) {
	m := start(t, "a b c")
	m.publish("c", "s", events("1"))
	m.converge(1)
	m.wipe("c")
	must(t, m.Restart("c"))
	m.rejoin("c")
	m.everywhere("1")
	for _, region := range []string{"a", "c"} {
		must(t, m.Stop(region))
		cfg := config.Region{Name: region, DataDir: m.DataDir(region)}
		path := filepath.Join(cfg.DataDir, "identity.json")
		sound, err := os.ReadFile(path)
		must(t, err)
		for at := range sound {
			// The low bits are those that turn a digit or a letter into another.
			flipped := bytes.Clone(sound)
			flipped[at] ^= 1 << (at % 3)
			must(t, os.WriteFile(path, flipped, 0o600))
			if _, err := datadir.Open(cfg, disk.OS{}, rand.Uint64, datadir.Tuning{}); err == nil || !strings.Contains(err.Error(), path) {
				t.Fatalf("with %s, opening gives %v", flipped, err)
			}
			report, err := datadir.Check(t.Context(), cfg.DataDir)
			named := err != nil && strings.Contains(err.Error(), path) || len(report.Faults) > 0 && report.Faults[0].File == path
			if !named {
				t.Fatalf("with %s, the check gives %+v, %v", flipped, report, err)
			}
		}
		must(t, os.WriteFile(path, sound, 0o600))
		if report, err := datadir.Check(t.Context(), cfg.DataDir); err != nil || len(report.Faults) > 0 {
			t.Fatalf("with the sound file, the check gives %+v, %v", report, err)
		}
		must(t, m.Restart(region))
	}
	m.publish("c", "s", events("2"))
	m.everywhere("1", "2")
}
