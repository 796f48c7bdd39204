package access

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

var hash = fmt.Sprintf("%x", sha256.Sum256([]byte("text")))

func TestBadFiles(t *testing.T) {
	good := "- name: a\n  sha256: " + hash + "\n  role: read\n"
	for text, want := range map[string]string{
		"":                        "write [] to let nobody in",
		"tokens: []":              "expected a list",
		good + "  stream: [a]":    `line 4: [0]: unknown key "stream"; the nearest known key is "streams"`,
		good + "  streams: []":    "every stream or none",
		good + "  streams:":       "every stream or none",
		good + "  streams: ['*']": "leave `streams` out",
		good + "  streams: a, b":  "not a stream's name",
		good + good:               `another token is named "a"`,
		good + strings.Replace(good, "a\n", "b\n", 1):     "the same sha256",
		"- {name: a, sha256: " + hash + "}":               `"role" is missing`,
		"- {name: a, role: root}":                         "use read, write or admin",
		"- {name: \"a\\nb\"}":                             "not a token's name",
		"- {name: a, sha256: rpl_private}":                "and not the token",
		fmt.Sprintf("- {sha256: %x}", sha256.Sum256(nil)): "empty text",
		strings.Repeat("- a\n", maxEntries+1):             "more than the 1000",
	} {
		if _, err := ReadFile(saved(t, []byte(text))); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "private") {
			t.Errorf("%.100q gives %v, want %q", text, err, want)
		}
	}
}

func saved(t *testing.T, text []byte) string {
	path := filepath.Join(t.TempDir(), "tokens.yaml")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestANewTokenIsReadBackAndOnlyItsTextGetsIn(t *testing.T) {
	token, added, err := NewToken("João", Write, []string{"007", "no"})
	if err != nil {
		t.Fatal(err)
	}
	byHand := "\ufeff# ours\r\n- {name: a, sha256: " + strings.ToUpper(hash) + ", role: Read}\r\n"
	text := byHand + string(Format(added))
	path := saved(t, []byte(text))
	if got, err := ReadFile(path); len(got) != 2 || !reflect.DeepEqual(got[1], added) || strings.Contains(text, token) {
		t.Errorf("%q gives %v, %v", text, got, err)
	}
	g, err := Open(path, false)
	if err != nil {
		t.Fatal(err)
	}
	for header, want := range map[string]error{
		"bearer  " + token: nil, token: ErrNoToken, "Basic " + token: ErrNoToken, "Bearer ": ErrNoToken, fmt.Sprintf("Bearer %x", added.SHA256): ErrWrongToken,
	} {
		if c, err := g.Authenticate([]string{header}); !errors.Is(err, want) || c.Has("no") != (want == nil) || c.Has("other") {
			t.Errorf("%q gives %+v, %v", header, c, err)
		}
	}
}
