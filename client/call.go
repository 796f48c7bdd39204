package client

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// call is a request that may be sent any number of times, to any server.
type call struct {
	method, path string
	query        url.Values
	header       http.Header
	contentType  string
	body         []byte
	// wait is how long the server is expected to work or wait before it answers.
	wait time.Duration
	// forever lifts the client's limit on retries.
	forever bool
	// answerHeader, if set, receives the header of a successful answer.
	answerHeader *http.Header
}

// defaultTimeout is how long a region waits for `ack` and `after` unless told otherwise.
const defaultTimeout = 10 * time.Second

// lookUp returns a GET that first waits for a cursor, if there is one.
func lookUp(path, after string) call {
	c := call{method: http.MethodGet, path: path, query: url.Values{}}
	if after != "" {
		c.query.Set("after", after)
		c.wait = defaultTimeout
	}
	return c
}

func list(path, page string, limit int, after string) call {
	c := lookUp(path, after)
	setQuery(c.query, "page", page)
	if limit != 0 {
		c.query.Set("limit", strconv.Itoa(limit))
	}
	return c
}

func (c *call) setHeader(name, value string) {
	if c.header == nil {
		c.header = http.Header{}
	}
	c.header.Set(name, value)
}

func (c *call) setTime(name string, t time.Time) { c.query.Set(name, t.UTC().Format(time.RFC3339Nano)) }

// setTimeout bounds the region's wait, unless d is 0.
func (c *call) setTimeout(d time.Duration) {
	if d > 0 {
		c.query.Set("timeout", d.String())
		c.wait = d
	}
}

func setQuery(query url.Values, name, value string) {
	if value != "" {
		query.Set(name, value)
	}
}

func streamPath(stream string) string { return "/v1/streams/" + url.PathEscape(stream) }

// segment escapes a user's text for a path. Dots are escaped too, or a proxy would resolve "." and "..".
func segment(text string) string { return strings.ReplaceAll(url.PathEscape(text), ".", "%2E") }
