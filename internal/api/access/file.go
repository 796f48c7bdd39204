package access

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"replicator/internal/base/yamlfile"
)

// ReadFile reads and checks a tokens file.
func ReadFile(path string) ([]Entry, error) {
	root, err := yamlfile.Read(path)
	if err != nil {
		return nil, err
	}
	return entriesOf(root)
}

func entriesOf(root *yamlfile.Node) ([]Entry, error) {
	// An empty file is refused because a file that is being written looks the same.
	if root.Kind() != yamlfile.List {
		return nil, root.Errorf("expected a list of tokens, but found %v; start each with `- name:`, or write [] to let nobody in", root.Kind())
	}
	if len(root.Items()) > maxEntries {
		return nil, root.Errorf("%d tokens are more than the %d that a file may hold; remove some", len(root.Items()), maxEntries)
	}
	var entries []Entry
	names, hashes := map[string]bool{}, map[[sha256.Size]byte]string{}
	for _, item := range root.Items() {
		var e Entry
		if err := item.Decode(yamlfile.Fields{
			"name":    yamlfile.Into(&e.Name, parseName),
			"sha256":  yamlfile.Into(&e.SHA256, parseHash),
			"role":    yamlfile.Into(&e.Role, ParseRole),
			"streams": e.readStreams,
		}, "name", "sha256", "role"); err != nil {
			return nil, err
		}
		if names[e.Name] {
			return nil, item.Errorf("another token is named %q; give each its own name", e.Name)
		}
		if other, taken := hashes[e.SHA256]; taken {
			return nil, item.Errorf("%q has the same sha256 as %q; give each its own token", e.Name, other)
		}
		names[e.Name], hashes[e.SHA256] = true, e.Name
		entries = append(entries, e)
	}
	return entries, nil
}

func (e *Entry) readStreams(list *yamlfile.Node) error {
	if len(list.Items()) == 0 {
		return list.Errorf("an empty list could mean every stream or none; name some, or leave `streams` out for all of them")
	}
	for _, item := range list.Items() {
		stream, err := item.Text()
		if err != nil {
			return err
		}
		e.Streams = append(e.Streams, stream)
	}
	if err := checkStreams(e.Streams); err != nil {
		return list.Errorf("%w", err)
	}
	return nil
}

// parseHash never quotes its text, which may be the token itself.
func parseHash(text string) (hash [sha256.Size]byte, _ error) {
	raw, err := hex.DecodeString(text)
	if err != nil || len(raw) != len(hash) {
		return hash, errors.New("this is not 64 hexadecimal digits; give the token's hash, as `printf %s TOKEN | sha256sum` prints it, and not the token")
	}
	copy(hash[:], raw)
	if hash == sha256.Sum256(nil) {
		return hash, errors.New("this is the hash of an empty text; hash the token itself")
	}
	return hash, nil
}

// Format returns the text of a tokens file.
func Format(entries ...Entry) []byte {
	var out bytes.Buffer
	for _, e := range entries {
		fmt.Fprintf(&out, "- name: %q\n  sha256: \"%x\"\n  role: %v\n", e.Name, e.SHA256, e.Role)
		if len(e.Streams) > 0 {
			quoted := make([]string, len(e.Streams))
			for i, stream := range e.Streams {
				quoted[i] = strconv.Quote(stream)
			}
			fmt.Fprintf(&out, "  streams: [%s]\n", strings.Join(quoted, ", "))
		}
	}
	return out.Bytes()
}
