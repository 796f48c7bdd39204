package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"time"
)

const (
	maxAnswerBytes  = 256 << 20
	maxRefusalBytes = 64 << 10
)

var errSilent = errors.New("the server has fallen silent")

// attempt sends a call once and returns the body of a successful answer. It
// limits silence rather than total time, so a slow line is not taken for a dead one.
func (c *Client) attempt(ctx context.Context, server string, call call) ([]byte, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timeout := c.silence + call.wait
	watchdog := time.AfterFunc(timeout, func() { cancel(errSilent) })
	defer watchdog.Stop()

	target := server + call.path
	if len(call.query) > 0 {
		target += "?" + call.query.Encode()
	}
	req, err := http.NewRequestWithContext(ctx, call.method, target, nil)
	if err != nil {
		return nil, err
	}
	if call.body != nil {
		req.GetBody = func() (io.ReadCloser, error) {
			return io.NopCloser(watched{bytes.NewReader(call.body), watchdog, timeout}), nil
		}
		req.Body, _ = req.GetBody()
		req.ContentLength = int64(len(call.body))
		req.Header.Set("Content-Type", call.contentType)
	}
	maps.Copy(req.Header, call.header)
	req.Header.Set("Accept", "application/json")
	resp, err := c.send(server, req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()

	answer := watched{resp.Body, watchdog, c.silence}
	if resp.StatusCode/100 != 2 {
		body, _ := io.ReadAll(io.LimitReader(answer, maxRefusalBytes))
		return nil, c.refusal(server, resp, body)
	}
	if call.answerHeader != nil {
		*call.answerHeader = resp.Header
	}
	body, err := io.ReadAll(io.LimitReader(answer, maxAnswerBytes+1))
	if err != nil {
		return nil, fmt.Errorf("the answer from %s broke off: %w", server, err)
	}
	if len(body) > maxAnswerBytes {
		return nil, fmt.Errorf("the answer from %s is over %d MiB; ask for fewer events at a time", server, maxAnswerBytes>>20)
	}
	return body, nil
}

// watched is a reader that resets a watchdog timer on every read.
type watched struct {
	r        io.Reader
	watchdog *time.Timer
	timeout  time.Duration
}

func (w watched) Read(p []byte) (int, error) {
	w.watchdog.Reset(w.timeout)
	return w.r.Read(p)
}
