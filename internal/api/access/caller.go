package access

import (
	"context"
	"slices"
)

// Caller is who makes a call. The zero value may do nothing.
type Caller struct {
	// Name is empty on a node without tokens.
	Name string `json:"name"`
	Role Role   `json:"role"`
	// Streams is sorted, and empty for all of them.
	Streams []string `json:"streams,omitempty"`

	valid context.Context
}

// Anyone is the caller of a node without tokens.
func Anyone() Caller { return Caller{Role: Admin} }

// Unlimited reports whether the caller's role holds for every stream.
func (c Caller) Unlimited() bool { return c.Role >= Read && len(c.Streams) == 0 }

// Has reports whether the caller's role holds for each of the published streams.
func (c Caller) Has(streams ...string) bool {
	return c.Unlimited() || !slices.ContainsFunc(streams, func(s string) bool { return !slices.Contains(c.Streams, s) })
}

type callerKey struct{}

// Enter returns the context of a call by c. It ends, with ErrRevoked or ErrChanged
// as its cause, when the caller's entry does.
func (c Caller) Enter(ctx context.Context) (_ context.Context, leave func()) {
	ctx = context.WithValue(ctx, callerKey{}, c)
	if c.valid == nil {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(c.valid, func() { cancel(context.Cause(c.valid)) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// CallerOf returns who entered ctx, or the zero Caller.
func CallerOf(ctx context.Context) Caller {
	c, _ := ctx.Value(callerKey{}).(Caller)
	return c
}
