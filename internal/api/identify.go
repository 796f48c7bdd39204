package api

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"strings"

	"replicator/internal/api/access"
	"replicator/internal/base/problem"
)

// callerHeader tells the leader whom a follower has authenticated. It counts only on
// the cluster's port, whose callers can already write to the Raft log.
const callerHeader = "Replicator-Caller"

// identify returns the caller of a request, from its headers alone.
func (s *server) identify(x *exchange, isPublic bool) (c access.Caller, err error) {
	if s.forFollowers {
		text, _ := base64.RawURLEncoding.DecodeString(x.Header.Get(callerHeader))
		if json.Unmarshal(text, &c) != nil || c.Role < access.Read || c.Role > access.Admin {
			return access.Caller{}, problem.New(problem.Unauthenticated, "this port is for the nodes of a cluster; call the address in listen.http")
		}
		return c, nil
	}
	if err := s.checkBrowser(x, isPublic); err != nil {
		return c, err
	}
	c, err = s.guard.Authenticate(x.Header["Authorization"])
	if err != nil && !isPublic {
		return c, problem.New(problem.Unauthenticated, "%w", err)
	}
	return c, nil
}

// setCaller makes a request to the leader one by the given caller.
func setCaller(req *http.Request, c access.Caller) {
	text, _ := json.Marshal(c) // text and numbers always encode
	req.Header.Del("Authorization")
	req.Header.Set(callerHeader, base64.RawURLEncoding.EncodeToString(text))
}

var sameOrigin http.CrossOriginProtection

// checkBrowser keeps a web page from using a region on its visitor's machine. A page
// can send requests there under its own origin, or have its own name point there.
func (s *server) checkBrowser(x *exchange, isPublic bool) error {
	req := x.Request
	if !s.guard.HasTokens() {
		// Under TLS, the browser itself refuses a name that the certificate lacks.
		if x.TLS == nil && !s.guard.Insecure() && !isFixedHost(x.Host) {
			return problem.New(problem.Forbidden, "this node has no tokens, so it answers only to localhost and IP addresses, not to the Host %.80q; call it by one of those, or set `tokens` or `insecure: true` in its file", x.Host)
		}
		if !isPublic {
			// The check lets every GET pass.
			req = &http.Request{Method: http.MethodPost, Host: x.Host, URL: x.URL, Header: x.Header}
		}
	}
	if sameOrigin.Check(req) != nil {
		return problem.New(problem.Forbidden, "a web page from another origin may not make this call; call the API from a server")
	}
	return nil
}

// isFixedHost reports whether no DNS server decides what a Host header stands for.
func isFixedHost(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	_, err := netip.ParseAddr(strings.Trim(host, "[]"))
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	return err == nil || host == "" || host == "localhost" || strings.HasSuffix(host, ".localhost")
}

// revoked returns the error of a call that a reload of the tokens has ended, or nil.
func revoked(ctx context.Context) error {
	switch cause := context.Cause(ctx); {
	case errors.Is(cause, access.ErrRevoked):
		return problem.New(problem.Unauthenticated, "%w", cause)
	case errors.Is(cause, access.ErrChanged):
		return problem.New(problem.Unavailable, "%w", cause)
	}
	return nil
}

// challenge is the WWW-Authenticate header of a 401, after RFC 6750.
func challenge(err error) string {
	if errors.Is(err, access.ErrNoToken) {
		return `Bearer realm="replicator"`
	}
	return `Bearer realm="replicator", error="invalid_token"`
}
