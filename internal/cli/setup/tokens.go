package setup

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"replicator/internal/api/access"
)

// errNoSuchToken does not repeat the name, since the user may have given the token itself.
var errNoSuchToken = errors.New("no token has that name; `replicator token list` shows the names")

// Tokens is the tokens files of a mesh's folder, or a single one. Other commands on them wait until it is closed.
type Tokens struct {
	// Paths names the files.
	Paths  []string
	unlock func()
}

// OpenTokens takes a mesh's folder, or a tokens file. One whose name ends in .yaml or .yml need not exist yet.
func OpenTokens(target string) (*Tokens, error) {
	info, err := os.Stat(target)
	if kind := filepath.Ext(target); err != nil && (!errors.Is(err, fs.ErrNotExist) || kind != ".yaml" && kind != ".yml") {
		return nil, fmt.Errorf("%w; name the folder that `replicator init` wrote, or a %s", err, tokensFile)
	}
	if err != nil || !info.IsDir() {
		unlock, err := lock(filepath.Dir(resolved(target)))
		if err != nil {
			return nil, err
		}
		return &Tokens{Paths: []string{target}, unlock: unlock}, nil
	}
	m, err := Open(target)
	if err != nil {
		return nil, err
	}
	t := &Tokens{unlock: m.unlock}
	for _, f := range m.nodes {
		if !exists(f.tokens()) {
			m.Close()
			return nil, fmt.Errorf("%s is missing; copy it from another node's folder", f.tokens())
		}
		if !slices.ContainsFunc(t.Paths, func(path string) bool { return resolved(path) == resolved(f.tokens()) }) {
			t.Paths = append(t.Paths, f.tokens())
		}
	}
	return t, nil
}

// Close lets other commands go on.
func (t *Tokens) Close() { t.unlock() }

// Token is an entry, and the files that hold exactly that entry.
type Token struct {
	access.Entry
	Paths []string
}

// List returns the tokens in the order of the files.
func (t *Tokens) List() (list []Token, _ error) {
	for _, path := range t.Paths {
		entries, err := access.ReadFile(path)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			i := slices.IndexFunc(list, func(t Token) bool { return t.Name == e.Name && reflect.DeepEqual(t.Entry, e) })
			if i < 0 {
				i = len(list)
				list = append(list, Token{Entry: e})
			}
			list[i].Paths = append(list[i].Paths, path)
		}
	}
	return list, nil
}

// Add puts an entry in every file, or in none.
func (t *Tokens) Add(e access.Entry) error {
	content := files{}
	for _, path := range t.Paths {
		entries, text, err := readTokens(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if slices.ContainsFunc(entries, func(old access.Entry) bool { return old.Name == e.Name }) {
			return fmt.Errorf("%s already has a token named %q; choose another name, or revoke that one", path, e.Name)
		}
		if len(text) > 0 && !bytes.HasSuffix(text, []byte("\n")) {
			text = append(text, '\n')
		}
		content[path], err = textOf(append(entries, e), append(text, access.Format(e)...))
		if err != nil {
			return fmt.Errorf("adding to %s: %w", path, err)
		}
	}
	return replace(content)
}

// Revoke takes a token out of every file that has it, and returns those.
func (t *Tokens) Revoke(name string) ([]string, error) {
	content := files{}
	for _, path := range t.Paths {
		entries, text, err := readTokens(path)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(entries, func(e access.Entry) bool { return e.Name == name }); i >= 0 {
			content[path], err = textOf(slices.Delete(entries, i, i+1), withoutItem(text, i))
			if err != nil {
				return nil, fmt.Errorf("revoking in %s: %w", path, err)
			}
		}
	}
	if len(content) == 0 {
		return nil, errNoSuchToken
	}
	return content.paths(), replace(content)
}

func readTokens(path string) ([]access.Entry, []byte, error) {
	entries, err := access.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	text, err := os.ReadFile(path)
	return entries, text, err
}

// withoutItem removes the lines of one item from a YAML block list, and leaves the comments between items.
func withoutItem(text []byte, item int) (kept []byte) {
	at := -1
	for line := range bytes.Lines(text) {
		if bytes.HasPrefix(bytes.TrimPrefix(line, []byte("\ufeff")), []byte("- ")) {
			at++
		}
		if at != item || line[0] == '#' {
			kept = append(kept, line...)
		}
	}
	return kept
}

// textOf returns the edited text, with its comments, if a node would read just these entries from it.
// Otherwise it writes them anew.
func textOf(entries []access.Entry, edited []byte) ([]byte, error) {
	if len(entries) == 0 {
		return []byte("[]\n"), nil
	}
	if got, err := readBack(edited); err == nil && reflect.DeepEqual(got, entries) {
		return edited, nil
	}
	text := access.Format(entries...)
	_, err := readBack(text)
	return text, err
}

// readBack reads text as a node would. The file holds no secret, only hashes.
func readBack(text []byte) ([]access.Entry, error) {
	f, err := os.CreateTemp("", "tokens-*.yaml")
	if err != nil {
		return nil, err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(text)
	if err := errors.Join(err, f.Close()); err != nil {
		return nil, err
	}
	return access.ReadFile(f.Name())
}
