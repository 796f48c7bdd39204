package scenario

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestAFlippedBitInTheIncarnationStopsTheRegionAndNamesTheFile(t *testing.T) {
	m := start(t, "a b")
	m.publish("a", "s", events("1"))
	m.converge(1)
	must(t, m.Stop("a"))
	path := filepath.Join(m.DataDir("a"), "identity.json")
	sound, err := os.ReadFile(path)
	must(t, err)
	line := regexp.MustCompile(`"incarnation": "\d+"`).FindIndex(sound)
	for at := line[0]; at < line[1]; at++ {
		for _, bit := range []byte{1, 4} {
			flipped := bytes.Clone(sound)
			flipped[at] ^= bit
			must(t, os.WriteFile(path, flipped, 0o600))
			if err := m.Restart("a"); err == nil || !strings.Contains(err.Error(), path) {
				t.Fatalf("with %s, the start gives %v", flipped[line[0]:line[1]], err)
			}
		}
	}
	must(t, os.WriteFile(path, sound, 0o600))
	must(t, m.Restart("a"))
	m.publish("a", "s", events("2"))
	m.converge(2)
}
