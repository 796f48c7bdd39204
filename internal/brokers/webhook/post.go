package webhook

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"replicator/internal/base/units"
	"replicator/internal/event"
)

const (
	// A body that nobody needs is read only to keep the connection, and only this far.
	drainBytes  = 64 << 10
	drainWithin = 100 * time.Millisecond

	maxRetryAfter = time.Hour
)

// A verdict says what a post shows of its event and of the endpoint.
type verdict int

const (
	// taken is a 2xx, or with `answer` a refusal for good.
	taken verdict = iota
	// failed is any other response of the service itself. It uses up a delivery.
	failed
	// unanswered is what a dead service looks like, and also one that this event crashes or hangs.
	unanswered
	// unavailable cannot be the event's fault: it was never sent, or was sent too soon.
	unavailable
)

// response is the outcome of one post.
type response struct {
	verdict verdict
	// cause is safe to show. It quotes neither the URL nor the endpoint, which may echo the URL.
	cause      string
	retryAfter time.Duration
	status     int
	// body is kept only for an answer. It ends one byte past the size of the largest event.
	body []byte
}

// post sends an event once, and returns within the webhook's timeout.
func (e *Endpoint) post(ctx context.Context, ev *event.Event, now time.Time) response {
	ctx, cancel := context.WithTimeout(ctx, e.Timeout)
	defer cancel()
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { connected.Store(false) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	loaded := e.loaded.Load()
	resp, err := loaded.transport.RoundTrip(e.request(ctx, loaded.signers, ev, now))
	switch {
	case err == nil:
	case !connected.Load() && ctx.Err() != nil:
		return response{verdict: unavailable, cause: "no connection within " + units.FormatDuration(e.Timeout)}
	case !connected.Load():
		return response{verdict: unavailable, cause: "no connection: " + err.Error()}
	case ctx.Err() != nil:
		return response{verdict: unanswered, cause: "no response within " + units.FormatDuration(e.Timeout)}
	default:
		return response{verdict: unanswered, cause: "the connection ended without a valid HTTP response"}
	}
	defer resp.Body.Close()
	r := response{
		verdict: e.judge(resp.StatusCode), status: resp.StatusCode, cause: describe(resp.StatusCode),
		retryAfter: retryAfter(resp.Header, now),
	}
	if e.Answer && r.verdict == taken {
		r.body, err = io.ReadAll(io.LimitReader(resp.Body, event.MaxSize+1))
		if err != nil {
			return response{verdict: failed, cause: r.cause + ", with a body that was cut short or did not end within " + units.FormatDuration(e.Timeout)}
		}
	} else if resp.StatusCode != http.StatusSwitchingProtocols { // whose body is the socket, which no context ends
		defer time.AfterFunc(drainWithin, cancel).Stop()
		_, _ = io.CopyN(io.Discard, resp.Body, drainBytes)
	}
	return r
}

func (e *Endpoint) judge(status int) verdict {
	switch {
	case succeeded(status), e.Answer && (status == http.StatusPaymentRequired || status == http.StatusUnprocessableEntity):
		return taken
	case status == http.StatusTooManyRequests:
		return unavailable
	case status == http.StatusBadGateway, status == http.StatusServiceUnavailable, status == http.StatusGatewayTimeout:
		return unanswered
	}
	return failed
}

func succeeded(status int) bool { return status/100 == 2 }

func describe(status int) string {
	text := strings.TrimSpace("status " + strconv.Itoa(status) + " " + http.StatusText(status))
	if status/100 == 3 {
		return text + ", and redirects are not followed"
	}
	return text
}

// retryAfter reads seconds or a date. A date counts from the endpoint's own clock, if it gives that.
func retryAfter(header http.Header, now time.Time) time.Duration {
	text := header.Get("Retry-After")
	seconds, err := strconv.ParseUint(text, 10, 32)
	if err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	at, err := http.ParseTime(text)
	if err != nil {
		return 0
	}
	if theirs, err := http.ParseTime(header.Get("Date")); err == nil {
		now = theirs
	}
	return min(max(0, at.Sub(now)), maxRetryAfter)
}
