// Package trust holds a node's certificate and the CAs that it trusts, and puts TLS on its
// connections. Between nodes, each end proves the name of its region, and a connection lasts only
// as long as the other end's certificate would still be accepted. Every refusal says why.
package trust

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/mesh/pki"
)

// maxFile bounds each PEM file.
const maxFile = 1 << 20

// Files are the paths of a CA bundle, a certificate and its key.
type Files struct{ CA, Cert, Key string }

// Credentials are a node's certificate and the CAs that it trusts. They are safe for concurrent use.
// The methods for connections also work on nil, which is a node without TLS.
type Credentials struct {
	region  string
	files   Files
	inForce atomic.Pointer[set]

	reviewing sync.Mutex

	mu    sync.Mutex
	conns map[*Conn]struct{}
}

// set is the three files as they were read together.
type set struct {
	own         tls.Certificate
	chain       []*x509.Certificate
	authorities []*x509.Certificate
	roots       *x509.CertPool
}

// Load reads the credentials of a node of a region. A certificate that is only out of date
// is no error, so that the node can say so in its status, and recover without a restart.
func Load(region string, files Files) (*Credentials, error) {
	c := &Credentials{region: region, files: files, conns: map[*Conn]struct{}{}}
	if err := c.Reload(); err != nil {
		return nil, err
	}
	return c, nil
}

// Reload reads the files again. After an error, the earlier set stays in force.
func (c *Credentials) Reload() error {
	next, err := c.read()
	if err != nil {
		return err
	}
	now, old := time.Now(), c.inForce.Load()
	for _, use := range []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth} {
		err := next.verify(next.chain, use, now)
		if err != nil && (!outOfDate(err) || old != nil && old.verify(old.chain, use, now) == nil) {
			return fmt.Errorf("tls.cert %s: %s", c.files.Cert, explain(err, next.chain[0], c.files.CA))
		}
	}
	c.inForce.Store(next)
	return nil
}

func (c *Credentials) read() (*set, error) {
	bundle, caErr := readFile("ca", c.files.CA)
	cert, certErr := readFile("cert", c.files.Cert)
	key, keyErr := readFile("key", c.files.Key)
	err := errors.Join(caErr, certErr, keyErr)
	if err != nil {
		return nil, err
	}
	s := &set{roots: x509.NewCertPool()}
	s.authorities, err = pki.ParseCertificates(bundle)
	if err != nil {
		return nil, fmt.Errorf("tls.ca %s: %w", c.files.CA, err)
	}
	for _, ca := range s.authorities {
		s.roots.AddCert(ca)
	}
	s.chain, err = pki.ParseCertificates(cert)
	if err != nil {
		return nil, fmt.Errorf("tls.cert %s: %w", c.files.Cert, err)
	}
	if name := s.chain[0].Subject.CommonName; name != c.region {
		return nil, fmt.Errorf("tls.cert %s names the region %.64q, and this node is of %s; use a certificate whose Common Name is %[3]s", c.files.Cert, name, c.region)
	}
	s.own, err = (pki.Pair{Cert: cert, Key: key}).Parse()
	if err != nil {
		return nil, fmt.Errorf("tls.key %s, for %s: %w", c.files.Key, c.files.Cert, err)
	}
	return s, nil
}

func readFile(key, path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("tls.%s: %w", key, err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxFile+1))
	if err != nil {
		return nil, fmt.Errorf("tls.%s: %w", key, err)
	}
	if len(text) > maxFile {
		return nil, fmt.Errorf("tls.%s %s is over 1 MiB; expected a PEM file", key, path)
	}
	return text, nil
}

func (s *set) verify(chain []*x509.Certificate, use x509.ExtKeyUsage, now time.Time) error {
	intermediates := x509.NewCertPool()
	for _, c := range chain[1:] {
		intermediates.AddCert(c)
	}
	_, err := chain[0].Verify(x509.VerifyOptions{Roots: s.roots, Intermediates: intermediates, CurrentTime: now, KeyUsages: []x509.ExtKeyUsage{use}})
	return err
}

// Certificate returns the node's own, or nil without TLS.
func (c *Credentials) Certificate() *x509.Certificate {
	if c == nil {
		return nil
	}
	return c.inForce.Load().chain[0]
}

// Review ends the connections whose other end would no longer be accepted, and warns of what expires.
func (c *Credentials) Review(now time.Time, node string, board *alarm.Board) {
	c.reviewing.Lock()
	defer c.reviewing.Unlock()
	s := c.inForce.Load()
	board.Set(alarm.CertificateExpiry, "certificate", expiry(s.chain, now, "in "+c.files.Cert+" on "+node, "replace it"))
	board.Set(alarm.CertificateExpiry, "ca", expiry(s.authorities, now, "in "+c.files.CA+" on "+node, "rotate the CA, and then take this one out"))
	for _, conn := range c.established() {
		// Signatures are checked again only if something that they depend on has changed.
		if conn.checked == s && now.Before(conn.checkAgain) {
			continue
		}
		if s.verify(conn.chain, conn.use, now) != nil {
			conn.lapsed.Store(true)
			conn.Close()
		}
		conn.checked, conn.checkAgain = s, firstExpiry(now, conn.chain, s.authorities)
	}
}
