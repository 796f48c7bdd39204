package bench

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"replicator/internal/api/access"
	"replicator/internal/mesh/pki"
)

// secrets are what a mesh with TLS and tokens shares.
type secrets struct {
	ca    *pki.CA
	token string
	entry access.Entry
}

const secretsValidFor = 365 * 24 * time.Hour

func newSecrets() (s *secrets, err error) {
	s = &secrets{}
	s.ca, err = pki.NewCA("bench", pki.ValidFor(secretsValidFor))
	if err != nil {
		return nil, err
	}
	s.token, s.entry, err = access.NewToken("bench", access.Admin, nil)
	return s, err
}

// secure writes a node's files, and has its client use them. It returns the keys that name them.
func (s *secrets) secure(r *region, t *http.Transport) (keys string, _ error) {
	pair, err := s.ca.Issue(r.name, nil, pki.ValidFor(secretsValidFor))
	if err != nil {
		return "", err
	}
	for suffix, text := range map[string][]byte{"-ca.pem": s.ca.Cert, ".pem": pair.Cert, "-key.pem": pair.Key, "-tokens.yaml": access.Format(s.entry)} {
		err = errors.Join(err, os.WriteFile(r.dir+suffix, text, 0o600))
	}
	t.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
	t.TLSClientConfig.RootCAs.AppendCertsFromPEM(s.ca.Cert)
	r.url, r.http.Transport = "https://"+r.api, bearer{t, "Bearer " + s.token}
	return fmt.Sprintf("tls: {ca: %s-ca.pem, cert: %[1]s.pem, key: %[1]s-key.pem}\ntokens: %[1]s-tokens.yaml\n", r.name+r.node), err
}

// bearer adds the token to every request over TLS.
type bearer struct {
	*http.Transport
	authorization string
}

func (b bearer) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Scheme == "https" {
		req = req.Clone(req.Context())
		req.Header.Set("Authorization", b.authorization)
	}
	return b.Transport.RoundTrip(req)
}
