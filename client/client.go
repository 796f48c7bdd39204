// Package client publishes to and reads from a mesh of regions over HTTP.
//
// Every call is safe to repeat, because regions drop events that they have
// seen and a cursor is valid in every region. So the client retries with
// backoff, moves to the next server when one fails or falls silent, and then
// stays with the one that answered. A Client is safe for concurrent use.
//
// Later releases only add to this package. Structs may gain fields, so name the
// fields in a literal, and a field such as State may gain values. An answer's
// type and fields have the names that they have in the HTTP API.
package client

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
)

// Client talks to one region at a time, out of those that it was given.
type Client struct {
	settings
	servers []string
	current atomic.Int64
}

// settings is a separate type, so that an Option cannot be applied to a Client that is in use.
type settings struct {
	http     *http.Client
	token    string
	ca       string
	retryFor time.Duration
	silence  time.Duration
	onRetry  func(error)
}

// An Option changes how a Client connects and retries.
type Option func(*settings)

// WithCA trusts only the CAs in a PEM file, such as a mesh's ca.pem, and makes a bare
// host:port mean HTTPS. The file is read again when a server shows a certificate
// from an unknown CA. An empty path leaves the system's CAs in force.
func WithCA(path string) Option { return func(c *settings) { c.ca = path } }

// WithToken sends a bearer token with every request, less any white space around it.
// An empty one sends none.
func WithToken(token string) Option { return func(c *settings) { c.token = token } }

// WithTransport replaces the HTTP transport. It cannot be combined with WithCA.
func WithTransport(t http.RoundTripper) Option { return func(c *settings) { c.http.Transport = t } }

// WithRetryFor sets for how long a call starts new rounds of attempts; the
// default is 30 s. With 0, each server is tried once.
func WithRetryFor(d time.Duration) Option { return func(c *settings) { c.retryFor = d } }

// WithSilenceLimit sets how long a server may move no bytes, beyond any wait
// that the call asked of it, before the attempt fails. The default is 10 s.
func WithSilenceLimit(d time.Duration) Option { return func(c *settings) { c.silence = d } }

// WithRetryHook has f called with the error of each attempt that the client
// goes on to repeat. It runs on the goroutine of the call.
func WithRetryHook(f func(error)) Option { return func(c *settings) { c.onRetry = f } }

// New returns a client for the given base URLs, in order of preference. A bare
// host:port means HTTP, or HTTPS with WithCA. It makes no connection.
func New(servers []string, opts ...Option) (*Client, error) {
	if len(servers) == 0 {
		return nil, errors.New("no server given; name at least one, like http://127.0.0.1:7100")
	}
	c := &Client{settings: settings{
		http: &http.Client{
			// Following a redirect would turn a publish into a GET that succeeds, and take the token elsewhere.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		retryFor: 30 * time.Second,
		silence:  10 * time.Second,
		onRetry:  func(error) {},
	}}
	for _, opt := range opts {
		opt(&c.settings)
	}
	scheme := "http://"
	if c.ca != "" {
		scheme = "https://"
	}
	for _, server := range servers {
		base, err := baseURL(server, scheme)
		if err != nil {
			return nil, err
		}
		c.servers = append(c.servers, base)
	}
	var err error
	c.token, err = cleanToken(c.token)
	if err != nil {
		return nil, err
	}
	switch {
	case c.ca != "" && c.http.Transport != nil:
		return nil, errors.New("WithCA has no say over the transport of WithTransport; set the CA in that transport")
	case c.ca != "":
		c.http.Transport, err = newCATransport(c.ca)
		if err != nil {
			return nil, err
		}
	case c.http.Transport == nil:
		c.http.Transport = newTransport(nil)
	}
	return c, nil
}

func baseURL(server, scheme string) (string, error) {
	text := strings.TrimSpace(server)
	if strings.Contains(text, "@") {
		return "", errors.New("a server's URL cannot hold a user or password; pass a token instead")
	}
	if !strings.Contains(text, "://") {
		text = scheme + text
	}
	u, err := url.Parse(text)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" || strings.ContainsAny(text, "?#") {
		if i := strings.IndexAny(server, "?#"); i >= 0 {
			server = server[:i+1] + "…" // what follows may be a token
		}
		return "", fmt.Errorf("%q is not a server's URL; write one like %s127.0.0.1:7100", server, scheme)
	}
	return strings.TrimRight(u.String(), "/"), nil
}

// Close releases the client's idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }
