package client

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxBundleBytes = 1 << 20

func newTransport(roots *x509.CertPool) *http.Transport {
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 32, IdleConnTimeout: 30 * time.Second,
		TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
	}
}

// caTransport is a transport that trusts only the CAs in a file. It reads the file
// again when it meets an unknown one, so that a reader outlasts a change of CA.
type caTransport struct {
	path    string
	current atomic.Pointer[http.Transport]
}

func newCATransport(path string) (*caTransport, error) {
	roots, err := readBundle(path)
	if err != nil {
		return nil, err
	}
	t := &caTransport{path: path}
	t.current.Store(newTransport(roots))
	return t, nil
}

func (t *caTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	used := t.current.Load()
	resp, err := used.RoundTrip(req)
	if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); !unknown {
		return resp, err
	}
	roots, readErr := readBundle(t.path)
	if readErr != nil || roots.Equal(used.TLSClientConfig.RootCAs) {
		return nil, errors.Join(err, readErr)
	}
	replaced := t.current.CompareAndSwap(used, newTransport(roots))
	if replaced {
		used.CloseIdleConnections()
	}
	again := req.Clone(req.Context())
	if req.GetBody != nil {
		again.Body, err = req.GetBody()
		if err != nil {
			return nil, err
		}
	}
	return t.current.Load().RoundTrip(again)
}

func (t *caTransport) CloseIdleConnections() { t.current.Load().CloseIdleConnections() }

func readBundle(path string) (*x509.CertPool, error) {
	if strings.Contains(path, "-----BEGIN") {
		return nil, errors.New("the CA is given as PEM text; save it to a file, and give the file's path")
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("reading the CA: %w", err)
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), maxBundleBytes+1))
	if err != nil {
		return nil, fmt.Errorf("reading the CA: %w", err)
	}
	roots := x509.NewCertPool()
	if len(text) > maxBundleBytes || !roots.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s is not a CA's certificate in PEM, of at most 1 MiB; give the mesh's ca.pem", path)
	}
	return roots, nil
}

// tlsError is a failed TLS handshake, which a retry against the same server will not fix.
type tlsError struct{ error }

func (e tlsError) Unwrap() error { return e.error }

// explainNoAnswer explains why a request got no answer.
func explainNoAnswer(server string, err error) error {
	if errors.Is(err, http.ErrSchemeMismatch) {
		return tlsError{fmt.Errorf("%s does not speak TLS (%w); write http:// if the region has none", server, err)}
	}
	failed, ok := errors.AsType[*tls.CertificateVerificationError](err)
	if !ok {
		return fmt.Errorf("no answer from %s: %w", server, err)
	}
	fix := "give the CA that signed it"
	if _, ok := errors.AsType[x509.HostnameError](failed); ok {
		fix = "use a host that it names, or have it issued for this one"
	} else if invalid, ok := errors.AsType[x509.CertificateInvalidError](failed); ok && invalid.Reason == x509.Expired {
		fix = "check this machine's clock, or have it renewed"
	}
	return tlsError{fmt.Errorf("the certificate of %s is not trusted (%w); %s", server, err, fix)}
}
