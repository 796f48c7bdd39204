// Package requests carries out what callers ask of a region, whichever way they came: over HTTP,
// over gRPC, or from the simulator. Each request checks its arguments, waits for what it needs,
// and calls the region's parts.
package requests

import (
	"context"
	"sync"
	"sync/atomic"

	"replicator/internal/api/access"
	"replicator/internal/base/problem"
	"replicator/internal/region"
)

// Handler answers the requests of one region. It is safe for concurrent use. Make only one
// for a region, since it holds the limits that its requests share.
type Handler struct {
	*region.Region
	// deciding lets one decision on a conflict be made at a time.
	deciding sync.Mutex
	backups  atomic.Int32
}

// New returns the handler of a region.
func New(r *region.Region) *Handler { return &Handler{Region: r} }

var errPage = problem.New(problem.Invalid, "`page` is not the `next` of an earlier answer; pass one exactly as it was received")

// authorOf returns the name that a record of the call's change carries.
func authorOf(ctx context.Context) string { return access.CallerOf(ctx).Name }
