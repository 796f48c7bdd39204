package client

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
)

// cleanToken drops what a file or a paste adds around a token. Its error does not repeat the token.
func cleanToken(token string) (string, error) {
	token = strings.TrimSpace(strings.TrimPrefix(token, "\ufeff"))
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", errors.New("the token has a space, a line break or a character beyond ASCII inside it; give the token alone")
	}
	return token, nil
}

// send adds the token to a request and sends it. Every request goes through it.
func (c *Client) send(server string, req *http.Request) (*http.Response, error) {
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	resp, err := c.http.Do(req)
	if err == nil {
		return resp, nil
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // its own text repeats the whole URL, cursor and all
	}
	return nil, explainNoAnswer(server, err)
}

// redact takes the token out of a text from the server, since errors end up in logs.
func (c *Client) redact(text string) string {
	const shortestSecret = 8 // a shorter one would match ordinary words
	if len(c.token) < shortestSecret {
		return text
	}
	return strings.ReplaceAll(text, c.token, "[token]")
}
