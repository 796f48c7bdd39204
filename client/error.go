package client

import (
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Error is a server's refusal. Find it with errors.As.
type Error struct {
	// Server is the base URL that answered.
	Server string
	// Status is the HTTP status.
	Status int
	// Detail names the cause and the fix. It is empty if the answer came from
	// something other than a region, such as a proxy.
	Detail string
	// RetryAfter is how long the server asked the client to wait before a retry, or 0.
	RetryAfter time.Duration
}

func (e *Error) Error() string {
	text := fmt.Sprintf("%s answered %d %s", e.Server, e.Status, http.StatusText(e.Status))
	if e.Detail != "" {
		text += ": " + e.Detail
	}
	return text
}

// mentionsTLS matches the words of a server or a proxy that got plain HTTP on its TLS port.
var mentionsTLS = regexp.MustCompile(`\b(HTTPS|TLS)\b`)

func (c *Client) refusal(server string, resp *http.Response, body []byte) *Error {
	e := &Error{Server: server, Status: resp.StatusCode}
	if kind, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type")); kind == "application/problem+json" {
		var problem struct{ Detail string }
		if json.Unmarshal(body, &problem) == nil {
			e.Detail = c.redact(problem.Detail)
		}
	} else if e.Status == http.StatusBadRequest && strings.HasPrefix(server, "http://") && mentionsTLS.Match(body) {
		e.Detail = "it speaks TLS; write https:// in its URL, and give its CA"
	}
	after := resp.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(after, 10, 32); err == nil {
		e.RetryAfter = time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(after); err == nil {
		e.RetryAfter = max(0, time.Until(at))
	}
	return e
}

// transient reports whether the same request could succeed later or elsewhere.
func (e *Error) transient() bool {
	return e.Status >= 500 || e.Status == http.StatusTooManyRequests || e.Status == http.StatusRequestTimeout
}

// timedOut reports whether a wait that the call asked for timed out in the region itself, and not in a proxy.
func (e *Error) timedOut() bool { return e.Status == http.StatusGatewayTimeout && e.Detail != "" }
