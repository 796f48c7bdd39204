package setup

import (
	"crypto/x509"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"replicator/internal/mesh/pki"
)

// Certificate describes a node's certificate.
type Certificate struct {
	Folder  string    `json:"folder"`
	Region  string    `json:"region"`
	Expires time.Time `json:"expires"`
	Issuer  string    `json:"issuer"`
	Hosts   []string  `json:"hosts"`
}

// Certificates lists the certificate of each node.
func (m *Mesh) Certificates() (list []Certificate, _ error) {
	for _, f := range m.nodes {
		c, err := f.certificate()
		if err != nil {
			return nil, err
		}
		list = append(list, Certificate{Folder: f.name, Region: c.Subject.CommonName, Expires: c.NotAfter.UTC(), Issuer: c.Issuer.CommonName, Hosts: hostsOf(c)})
	}
	return list, nil
}

func hostsOf(c *x509.Certificate) []string {
	hosts := slices.Clone(c.DNSNames)
	for _, ip := range c.IPAddresses {
		hosts = append(hosts, ip.String())
	}
	return hosts
}

// Renew gives the named regions or REGION/NODEs, or all, a new key and a certificate for the
// same hosts and any more. It returns the files that it replaced.
func (m *Mesh) Renew(names, moreHosts []string, validity time.Duration) ([]string, error) {
	chosen, err := m.choose(names)
	if err != nil {
		return nil, err
	}
	ca, _, err := m.authority(caKeyFile)
	if err != nil {
		return nil, err
	}
	content, err := renewed(ca, chosen, moreHosts, validity)
	if err != nil {
		return nil, err
	}
	return content.paths(), replace(content)
}

func renewed(ca *pki.CA, nodes []folder, moreHosts []string, validity time.Duration) (files, error) {
	content := files{}
	for _, f := range nodes {
		region := f.text("region")
		hosts := moreHosts
		switch old, err := f.certificate(); {
		case err == nil:
			hosts = slices.Concat(hostsOf(old), moreHosts)
			if region == "" {
				region = old.Subject.CommonName
			}
		case !errors.Is(err, fs.ErrNotExist) || len(moreHosts) == 0:
			return nil, errors.Join(err, errors.New("its hosts are not known; remove what is left of the file, and renew that node alone with --host"))
		}
		pair, err := ca.Issue(region, hosts, pki.ValidFor(validity))
		if err != nil {
			return nil, err
		}
		content[f.cert()], content[f.key()] = pair.Cert, pair.Key
	}
	return content, nil
}

func (m *Mesh) choose(names []string) (chosen []folder, _ error) {
	if len(names) == 0 {
		return m.nodes, nil
	}
	for _, name := range names {
		var known []string
		before := len(chosen)
		for _, f := range m.nodes {
			known = append(known, f.name)
			if strings.HasPrefix(f.name+"/", strings.TrimSuffix(name, "/")+"/") {
				chosen = append(chosen, f)
			}
		}
		if len(chosen) == before {
			return nil, invalidf("%s has no folder %.80q; it has %s", m.dir, name, strings.Join(known, ", "))
		}
	}
	return chosen, nil
}

// Issue writes the folder REGION or REGION/NODE, with all that a new node needs but its region.yaml.
func (m *Mesh) Issue(name string, hosts []string, validity time.Duration) ([]string, error) {
	region, node, nested := strings.Cut(strings.TrimSuffix(name, "/"), "/")
	if err := checkName("region", region); err != nil {
		return nil, err
	}
	parent, folder := m.dir, region
	if nested {
		if err := checkName("node", node); err != nil {
			return nil, err
		}
		if node == dataFolder {
			return nil, invalidf("%s is where a node keeps its events; choose another name", name)
		}
		if _, err := m.choose([]string{region}); err != nil {
			return nil, err
		}
		parent, folder = m.path(region), node
	}
	content, err := m.credentials(folder, region, hosts, validity)
	if err != nil {
		return nil, err
	}
	var written []string
	for _, path := range content.paths() {
		written = append(written, parent+string(os.PathSeparator)+path)
	}
	return written, create(parent, content)
}

// credentials returns the CA, certificate, key and tokens of a new node. The tokens
// are copied from a node of its own region, or else from the mesh's first node.
func (m *Mesh) credentials(folder, region string, hosts []string, validity time.Duration) (files, error) {
	ca, bundle, err := m.authority(caKeyFile)
	if err != nil {
		return nil, err
	}
	pair, err := ca.Issue(region, hosts, pki.ValidFor(validity))
	if err != nil {
		return nil, err
	}
	model := m.nodes[0]
	if own, err := m.choose([]string{region}); err == nil {
		model = own[0]
	}
	tokens, err := os.ReadFile(model.tokens())
	if err != nil {
		return nil, err
	}
	content := files{}
	content.addCredentials(folder, bundle, pair, tokens)
	return content, nil
}
