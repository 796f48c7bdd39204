package transport

import (
	"errors"
	"fmt"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Refuse returns an error that says why trying again will not help until somebody has acted.
// If a [Handler] returns it, it is a refusal at the other end too.
func Refuse(format string, args ...any) error { return refusal(fmt.Sprintf(format, args...)) }

// Refused reports whether err is or wraps a refusal: an error that either end made with
// [Refuse], or any other whose method Refused() bool returns true.
func Refused(err error) bool {
	var r interface{ Refused() bool }
	return errors.As(err, &r) && r.Refused()
}

type refusal string

func (r refusal) Error() string { return string(r) }

func (refusal) Refused() bool { return true }

// toStatus keeps what crosses the network of an error: its text, and whether it is a refusal.
func toStatus(err error) error {
	switch {
	case err == nil:
		return nil
	case Refused(err):
		return status.Error(codes.FailedPrecondition, err.Error())
	}
	return status.Error(codes.Unavailable, err.Error())
}

// fromStatus undoes toStatus. It leaves alone an error that is not gRPC's.
func fromStatus(err error) error {
	var remote interface{ GRPCStatus() *status.Status }
	if !errors.As(err, &remote) {
		return err
	}
	return statusError{remote.GRPCStatus()}
}

// statusError is a gRPC error whose text leaves out the code.
type statusError struct{ status *status.Status }

func (e statusError) Error() string { return e.status.Message() }

func (e statusError) Refused() bool { return e.status.Code() == codes.FailedPrecondition }

func (e statusError) GRPCStatus() *status.Status { return e.status }
