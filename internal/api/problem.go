package api

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"google.golang.org/grpc/codes"

	"replicator/internal/base/problem"
)

// statusByKind says how each kind of error is reported.
var statusByKind = map[problem.Kind]struct {
	status int
	code   codes.Code
}{
	problem.Internal:     {http.StatusInternalServerError, codes.Internal},
	problem.Invalid:      {http.StatusBadRequest, codes.InvalidArgument},
	problem.NotFound:     {http.StatusNotFound, codes.NotFound},
	problem.Conflict:     {http.StatusConflict, codes.Aborted},
	problem.Gone:         {http.StatusGone, codes.OutOfRange},
	problem.Precondition: {http.StatusPreconditionFailed, codes.FailedPrecondition},
	problem.TooLarge:     {http.StatusRequestEntityTooLarge, codes.InvalidArgument},
	problem.Unsupported:  {http.StatusUnsupportedMediaType, codes.InvalidArgument},
	problem.Busy:         {http.StatusTooManyRequests, codes.ResourceExhausted},
	problem.Unavailable:  {http.StatusServiceUnavailable, codes.Unavailable},
	problem.Timeout:      {http.StatusGatewayTimeout, codes.DeadlineExceeded},

	problem.Unauthenticated: {http.StatusUnauthorized, codes.Unauthenticated},
	problem.Forbidden:       {http.StatusForbidden, codes.PermissionDenied},
}

// classify returns the kind of an error, and logs one that is the server's fault.
func (s *server) classify(err error, call string) problem.Kind {
	kind := problem.KindOf(err)
	switch {
	case kind != problem.Internal:
	case errors.Is(err, context.Canceled):
		return problem.Unavailable
	case errors.Is(err, context.DeadlineExceeded):
		return problem.Timeout
	default:
		s.log.Error("request failed", "call", call, "error", err)
	}
	return kind
}

// refusal is an error with a status that has no meaning outside HTTP.
type refusal struct {
	error
	status int
}

func refuse(status int, format string, args ...any) error {
	return refusal{fmt.Errorf(format, args...), status}
}

// details is an error's body, after RFC 9457.
type details struct {
	Type   string `json:"type"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
	// Index and Line place a bad event.
	Index *int `json:"index,omitempty"`
	Line  int  `json:"line,omitempty"`
}

func (s *server) describe(x *exchange, err error) details {
	d := details{Type: "about:blank", Detail: err.Error()}
	if r, ok := errors.AsType[refusal](err); ok {
		d.Status = r.status
	} else {
		d.Status = statusByKind[s.classify(err, x.Method+" "+x.Pattern)].status
	}
	if bad, ok := errors.AsType[badEvent](err); ok {
		d.Index, d.Line = &bad.index, bad.line
	}
	d.Title = http.StatusText(d.Status)
	return d
}

func (s *server) fail(x *exchange, err error) {
	if x.begun {
		// Only dropping the connection keeps half an answer from passing for a whole one.
		panic(http.ErrAbortHandler)
	}
	d := s.describe(x, err)
	if d.Status == http.StatusTooManyRequests || d.Status == http.StatusServiceUnavailable {
		x.w.Header().Set("Retry-After", "1")
	}
	if d.Status == http.StatusUnauthorized {
		x.w.Header().Set("WWW-Authenticate", challenge(err))
	}
	if x.unread {
		x.w.Header().Set("Connection", "close")
	}
	if x.sendJSON(d.Status, "application/problem+json", d) != nil || !x.unread || d.Status == http.StatusRequestTimeout {
		return
	}
	// Many clients read nothing until they have sent everything. If we closed
	// now, they would see a broken pipe instead of the answer.
	if err := x.conn.Flush(); err != nil {
		return
	}
	if err := x.conn.SetReadDeadline(time.Now().Add(sendTimeout)); err == nil {
		_, _ = io.CopyN(io.Discard, x.Body, 8*maxBody)
	}
}
