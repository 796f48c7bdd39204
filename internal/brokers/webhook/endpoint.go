package webhook

import (
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"replicator/internal/brokers"
	"replicator/internal/config"
)

const (
	maxResponseHeader = 64 << 10
	closeIdleAfter    = 30 * time.Second
)

// Endpoint is a webhook of the region's file, with the secrets and certificates that it names.
// It belongs to the node, and is safe for concurrent use.
type Endpoint struct {
	config.Webhook
	loaded atomic.Pointer[credentials]
}

type credentials struct {
	signers []*standardwebhooks.Webhook
	// transport is used without an http.Client, which would follow redirects and quote the URL in its errors.
	transport *http.Transport
}

// Files returns the paths that Load reads.
func (e *Endpoint) Files() []string {
	paths := []string{e.SecretFile}
	if e.TLS != nil {
		paths = append(paths, e.TLS.CA, e.TLS.Cert, e.TLS.Key)
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

// Load reads the files, and must succeed once before the first post. A failure changes nothing.
func (e *Endpoint) Load() error {
	signers, err := readSecrets(e.SecretFile)
	if err != nil {
		return fmt.Errorf("webhook %s: %w", e.Name, err)
	}
	secure, err := brokers.LoadTLS(e.TLS)
	if err != nil {
		return fmt.Errorf("webhook %s: %w", e.Name, err)
	}
	// With no Proxy, the environment cannot send a post elsewhere. A dial outlives its request, so it has its own timeout.
	transport := &http.Transport{
		DialContext: (&net.Dialer{Timeout: e.Timeout}).DialContext, TLSClientConfig: secure, TLSHandshakeTimeout: e.Timeout,
		MaxConnsPerHost: e.Concurrency, MaxIdleConnsPerHost: e.Concurrency, IdleConnTimeout: closeIdleAfter,
		MaxResponseHeaderBytes: maxResponseHeader, DisableCompression: true,
	}
	old := e.loaded.Swap(&credentials{signers, transport})
	if old != nil {
		old.transport.CloseIdleConnections()
	}
	return nil
}

func (e *Endpoint) closeIdleConnections() { e.loaded.Load().transport.CloseIdleConnections() }
