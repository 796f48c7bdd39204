package setup

import (
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"replicator/internal/base/yamlfile"
	"replicator/internal/event"
	"replicator/internal/mesh/pki"
)

// Mesh is a folder that Init wrote. Other commands on it wait until it is closed.
type Mesh struct {
	dir    string
	nodes  []folder
	unlock func()
}

// folder is one node's folder, as it was found on disk.
type folder struct {
	name, dir string
	// file is its region.yaml, or nil. It is not loaded as a whole, since it may name secrets that only the node's machine has.
	file *yamlfile.Node
}

// Open locks a mesh's folder, and finds the nodes' folders in it.
func Open(dir string) (*Mesh, error) {
	if !exists(filepath.Join(dir, CAFile)) {
		return nil, fmt.Errorf("%s is not a folder with a %s; name the one that `replicator init` wrote", dir, CAFile)
	}
	unlock, err := lock(dir)
	if err != nil {
		return nil, err
	}
	m := &Mesh{dir: dir, unlock: unlock}
	err = m.find(".", 2)
	if err == nil && len(m.nodes) == 0 {
		err = fmt.Errorf("%s holds no node's folder; name the one that `replicator init` wrote", dir)
	}
	if err != nil {
		unlock()
		return nil, err
	}
	return m, nil
}

// Close lets other commands go on.
func (m *Mesh) Close() { m.unlock() }

func (m *Mesh) path(name string) string { return filepath.Join(m.dir, name) }

func (m *Mesh) find(name string, depth int) (err error) {
	f := folder{name: name, dir: m.path(name)}
	if file := filepath.Join(f.dir, RegionFile); exists(file) {
		f.file, err = yamlfile.Read(file)
		if err != nil {
			return err
		}
	}
	if f.file != nil || exists(f.cert()) {
		m.nodes = append(m.nodes, f)
	}
	if depth == 0 {
		return nil
	}
	entries, err := os.ReadDir(f.dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		below := path.Join(name, entry.Name())
		if info, err := os.Stat(m.path(below)); err == nil && info.IsDir() && event.IsName(entry.Name()) {
			if err := m.find(below, depth-1); err != nil {
				return err
			}
		}
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// setting returns what its region.yaml has under the keys, or nil.
func (f folder) setting(keys ...string) *yamlfile.Node {
	at := f.file
	for _, key := range keys {
		if at == nil {
			return nil
		}
		entries, _ := at.Entries() // a value that is not a mapping has no keys
		at = nil
		for _, entry := range entries {
			if entry.Key == key {
				at = entry.Value
			}
		}
	}
	return at
}

func (f folder) text(keys ...string) (text string) {
	if n := f.setting(keys...); n != nil {
		text, _ = n.Text() // a value of the wrong type is left for serve to report
	}
	return text
}

// configuredPath returns the file that the node reads, which need not be the one that Init wrote.
func (f folder) configuredPath(usual string, keys ...string) string {
	name := f.text(keys...)
	rest, atHome := strings.CutPrefix(name, "~/")
	switch home, err := os.UserHomeDir(); {
	case name == "":
		name = usual
	case atHome && err == nil:
		return filepath.Join(home, rest)
	case filepath.IsAbs(name):
		return name
	}
	return filepath.Join(f.dir, name)
}

func (f folder) ca() string     { return f.configuredPath(CAFile, "tls", "ca") }
func (f folder) cert() string   { return f.configuredPath(certFile, "tls", "cert") }
func (f folder) key() string    { return f.configuredPath(keyFile, "tls", "key") }
func (f folder) tokens() string { return f.configuredPath(tokensFile, "tokens") }

func (f folder) certificate() (*x509.Certificate, error) {
	text, err := os.ReadFile(f.cert())
	if err != nil {
		return nil, err
	}
	chain, err := pki.ParseCertificates(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.cert(), err)
	}
	return chain[0], nil
}

// authority returns the CA whose key is in the named file, and the bundle of all that are trusted.
func (m *Mesh) authority(keyName string) (*pki.CA, []byte, error) {
	bundle, err := os.ReadFile(m.path(CAFile))
	if err != nil {
		return nil, nil, err
	}
	key, err := os.ReadFile(m.path(keyName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, fmt.Errorf("%s is missing, and nothing can be signed without it; name the folder that `replicator init` wrote, or put the key back", m.path(keyName))
	}
	if err != nil {
		return nil, nil, err
	}
	ca, err := pki.LoadCA(bundle, key)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", m.dir, err)
	}
	return ca, bundle, nil
}
