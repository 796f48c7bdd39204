package setup

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"replicator/internal/mesh/pki"
)

var (
	errNoNextCA    = errors.New("there is no next CA to switch to; `replicator cert ca new` makes one")
	errNotSwitched = errors.New("the old CA still signs; run `replicator cert ca switch` first")
)

// A CA is changed in three steps, and the nodes reload after each. Any step may be run
// again after an interruption. Each returns the files that the nodes need.

// NewCA makes the next CA, and has every node trust it too. The present one goes on signing.
func (m *Mesh) NewCA() ([]string, error) {
	next, bundle, err := m.authority(nextKeyFile)
	if err != nil {
		// The present key is not needed, since its loss is one reason to replace the CA.
		bundle, err = os.ReadFile(m.path(CAFile))
		if err != nil {
			return nil, err
		}
		if _, err := pki.ParseCertificates(bundle); err != nil {
			return nil, fmt.Errorf("%s: %w", m.path(CAFile), err)
		}
		next, err = pki.NewCA(caName, pki.ValidFor(caValidity))
		if err != nil {
			return nil, err
		}
		bundle = slices.Concat(bundle, []byte("\n"), next.Cert)
	}
	content := m.bundles(bundle)
	changed := content.paths()
	content[m.path(nextKeyFile)] = next.Key
	return changed, replace(content)
}

// SwitchCA has the next CA sign every node's certificate anew, and deletes the old CA's key.
func (m *Mesh) SwitchCA(validity time.Duration) ([]string, error) {
	if !exists(m.path(nextKeyFile)) {
		return nil, errNoNextCA
	}
	next, _, err := m.authority(nextKeyFile)
	if err != nil {
		return nil, err
	}
	for _, f := range m.nodes {
		bundle, err := os.ReadFile(f.ca())
		if err != nil {
			return nil, err
		}
		if _, err := pki.LoadCA(bundle, next.Key); err != nil {
			return nil, fmt.Errorf("%s lacks the next CA, so that node would refuse the others; run `replicator cert ca new` again", f.ca())
		}
	}
	content, err := renewed(next, m.nodes, nil, validity)
	if err != nil {
		return nil, err
	}
	if err := replace(content); err != nil {
		return nil, err
	}
	if err := os.Rename(m.path(nextKeyFile), resolved(m.path(caKeyFile))); err != nil {
		return nil, err
	}
	return content.paths(), syncDir(m.dir)
}

// DropOldCAs leaves only the CA that signs in every bundle.
func (m *Mesh) DropOldCAs() ([]string, error) {
	if exists(m.path(nextKeyFile)) {
		return nil, errNotSwitched
	}
	ca, _, err := m.authority(caKeyFile)
	if err != nil {
		return nil, err
	}
	kept, err := pki.ParseCertificates(ca.Cert)
	if err != nil {
		return nil, err
	}
	for _, f := range m.nodes {
		c, err := f.certificate()
		if err != nil {
			return nil, err
		}
		if c.CheckSignatureFrom(kept[0]) != nil {
			return nil, fmt.Errorf("%s is from an old CA, so that node would be shut out; run `replicator cert renew` for it first", f.cert())
		}
	}
	content := m.bundles(ca.Cert)
	return content.paths(), replace(content)
}

func (m *Mesh) bundles(bundle []byte) files {
	content := files{m.path(CAFile): bundle}
	for _, f := range m.nodes {
		content[f.ca()] = bundle
	}
	return content
}
