// Package problem classifies the errors that a user is told about, so that
// HTTP and gRPC answer alike.
package problem

import (
	"errors"
	"fmt"
)

// Kind says whose fault an error is, and whether trying again can help.
type Kind int

// The kinds, with the HTTP status of each.
const (
	Internal        Kind = iota // 500
	Invalid                     // 400
	NotFound                    // 404
	Conflict                    // 409
	Gone                        // 410
	Precondition                // 412
	TooLarge                    // 413
	Unsupported                 // 415
	Busy                        // 429
	Unavailable                 // 503
	Timeout                     // 504
	Unauthenticated             // 401
	Forbidden                   // 403
)

type classified struct {
	error
	kind Kind
}

func (c classified) Unwrap() error { return c.error }

// New returns an error of the given kind. Its text names the cause and the fix.
func New(kind Kind, format string, args ...any) error {
	return classified{fmt.Errorf(format, args...), kind}
}

// KindOf returns the kind of err, which is Internal unless New made it.
func KindOf(err error) Kind {
	var c classified
	errors.As(err, &c)
	return c.kind
}
