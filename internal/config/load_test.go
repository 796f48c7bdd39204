package config

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
)

const smallest = "region: sao-paulo\ndata_dir: data\nlisten:\n  http: 127.0.0.1:7100\n"

func load(t *testing.T, text string) (Region, string, error) {
	t.Helper()
	dir := t.TempDir()
	path := filepath.Join(dir, "region.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	r, err := Load(path)
	return r, dir, err
}

func TestTheSmallestFileGetsTheDefaults(t *testing.T) {
	got, dir, err := load(t, smallest)
	want := Region{
		Name: "sao-paulo", DataDir: filepath.Join(dir, "data"), Listen: Listen{HTTP: "127.0.0.1:7100"},
		Links: Links{MaxBytesPerSecond: 50 << 20}, MaxSkew: time.Minute,
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestEveryKeyIsRead(t *testing.T) {
	got, dir, err := load(t, smallest+`  grpc: "[::1]:7200"
  link: 0.0.0.0:7300
peers:
  virginia: 127.0.0.1:7301
  no: [127.0.0.1:7302, localhost:7303]
links: {max_bytes_per_second: none, max_events_per_second: 20_000}
max_disk: 200GiB
max_skew: 30s
insecure: true
`)
	want := Region{
		Name: "sao-paulo", DataDir: filepath.Join(dir, "data"), Listen: Listen{"127.0.0.1:7100", "[::1]:7200", "0.0.0.0:7300"},
		Peers: map[string][]string{"virginia": {"127.0.0.1:7301"}, "no": {"127.0.0.1:7302", "localhost:7303"}},
		Links: Links{MaxEventsPerSecond: 20000}, MaxDisk: 200 << 30, MaxSkew: 30 * time.Second, Insecure: true,
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestRefusalsNameTheKeyAndTheCause(t *testing.T) {
	fifteen := "  link: 127.0.0.1:7300\npeers:\n"
	for i := range 15 {
		fifteen += fmt.Sprintf("  r%d: 127.0.0.1:%d\n", i, 7301+i)
	}
	if _, _, err := load(t, smallest+fifteen); err != nil {
		t.Errorf("16 members: %v", err)
	}
	for added, want := range map[string]string{
		"max_dsik: 1GiB":                        `region.yaml line 5: unknown key "max_dsik"; the nearest known key is "max_disk"`,
		"  GRPC: 127.0.0.1:1":                   `line 5: listen: unknown key "GRPC"; the nearest known key is "grpc"`,
		"region: b":                             `line 5: the key "region" is already on line 1`,
		"  link: 0.0.0.0:7300":                  "line 5: listen.link: 0.0.0.0:7300 is beyond loopback",
		"  grpc: ':7200'\ninsecure: false":      "beyond loopback",
		"  link: 127.0.0.1:7100":                "also the address of listen.http",
		"  link: http://127.0.0.1:7300":         "not an address",
		"  link: 127.0.0.1:70000":               "not an address",
		"peers: {b: 127.0.0.1:7301}":            `the key "link" is missing`,
		"peers: {sao-paulo: 127.0.0.1:7301}":    "own name",
		"peers: {Virginia: 127.0.0.1:7301}":     "not a region's name",
		"peers:\n  b:":                          "line 6: peers.b: the peer has no address",
		"peers: {b: 127.0.0.1:0}":               "cannot be dialled",
		"peers: [b]":                            "expected keys and values, but found a list",
		"links: {max_bytes_per_second: 0}":      "for no limit, write none",
		"links: {max_events_per_second: 2.000}": "not a count",
		"max_disk:":                             "found nothing",
		"max_skew: 60":                          "not a duration",
		"insecure: maybe":                       "neither true nor false",
		fifteen + "  last: 127.0.0.1:7399":      "more than the 16 members",
	} {
		if _, _, err := load(t, smallest+added); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with %q: %v; want %q", added, err, want)
		}
	}
	if _, _, err := load(t, ""); err == nil || !strings.Contains(err.Error(), `"region" is missing`) {
		t.Errorf("an empty file: %v", err)
	}
}
