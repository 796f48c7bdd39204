// Package transport keeps earlier callers compiling. The library is in core, and takes this
// folder's place once they name peernet for the daemon's types.
package transport

import (
	"replicator/internal/links/peernet"
	"replicator/transport/core"
)

// The library's names.
type (
	Limits   = transport.Limits
	Throttle = transport.Throttle
	Debt     = transport.Debt
	Backoff  = transport.Backoff
	Dialer   = transport.Dialer
)

// MaxBackoff is the library's.
const MaxBackoff = transport.MaxBackoff

// The library's functions.
var (
	NewThrottle = transport.NewThrottle
	Refuse      = transport.Refuse
	Refused     = transport.Refused
)

// The daemon's types.
type (
	GRPC          = peernet.GRPC
	Network       = peernet.Network
	Server        = peernet.Server
	Source[T any] = peernet.Source[T]
)

// CheckCaller is the daemon's.
var CheckCaller = peernet.CheckCaller
