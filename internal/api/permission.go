package api

import (
	"context"
	"slices"
	"strings"

	"replicator/internal/api/access"
	"replicator/internal/base/problem"
	"replicator/internal/event"
	"replicator/internal/fold/derived"
)

// permission is what a route or a gRPC method asks of its caller. The zero value lets nobody in.
type permission struct {
	role  access.Role
	scope scope
}

// scope says what a token that is limited to some streams gets of a call.
type scope int

const (
	// public takes no token at all.
	public scope = iota + 1
	// wholeMesh refuses a limited token.
	wholeMesh
	// filtered leaves it to the handler to answer with only what the caller sees.
	filtered
	// ofStream, ofWindow and ofSaga ask that the caller see the one that the call names.
	ofStream
	ofWindow
	ofSaga
)

var anyone = permission{scope: public}

func reads(s scope) permission       { return permission{access.Read, s} }
func writes(s scope) permission      { return permission{access.Write, s} }
func administers(s scope) permission { return permission{access.Admin, s} }

// checkRole is the part of a permission that does not depend on what the call names.
func (n permission) checkRole(c access.Caller) error {
	switch {
	case n.scope == public:
		return nil
	case n.scope == 0 || n.role == 0:
		return problem.New(problem.Internal, "this call does not declare who may make it, so nobody may")
	case c.Role < n.role:
		return problem.New(problem.Forbidden, "token %q has the role %v, and this call needs %v; use a token that has it", c.Name, c.Role, n.role)
	case n.scope == wholeMesh && !c.Unlimited():
		return problem.New(problem.Forbidden, "token %q is limited to some streams, and this call concerns them all; use a token without `streams`", c.Name)
	}
	return nil
}

// authorize checks a permission. named returns the "stream" or the "name" that the call is about.
func (s *server) authorize(ctx context.Context, n permission, named func(string) string) error {
	if err := n.checkRole(access.CallerOf(ctx)); err != nil {
		return err
	}
	switch n.scope {
	case ofStream:
		return s.checkStream(ctx, named("stream"))
	case ofWindow:
		return s.checkStream(ctx, "window."+named("name"))
	case ofSaga:
		return s.checkStream(ctx, "saga."+named("name"))
	}
	return nil
}

// visibility is how a handler asks which streams, published or derived, its caller may see.
// Those in sharedStreams are not among them: each of their events is about one other.
func (s *server) visibility(ctx context.Context) (sees func(stream string) bool) {
	return s.region.Visibility(access.CallerOf(ctx))
}

// sharedStreams are open to every token, and a limited one reads only its part of them.
var sharedStreams = []string{derived.Conflicts, derived.Compensations, derived.Rejected, derived.Late}

// checkStream refuses in the same words whether or not the stream exists.
func (s *server) checkStream(ctx context.Context, stream string) error {
	c := access.CallerOf(ctx)
	switch {
	case c.Unlimited(), slices.Contains(sharedStreams, stream), s.visibility(ctx)(stream):
		return nil
	case event.IsReserved(stream):
		return problem.New(problem.Forbidden, "token %q is limited to %.200s, and %.80q is not known to come from those alone; use a token with every stream that its rule has ever had",
			c.Name, strings.Join(c.Streams, ", "), stream)
	}
	return problem.New(problem.Forbidden, "token %q is limited to %.200s; use one that has the stream %.80q", c.Name, strings.Join(c.Streams, ", "), stream)
}

// ifStillSeen returns what a read of a derived stream returned, unless a change of
// the rules has meanwhile given that stream an input that the caller may not see.
func (s *server) ifStillSeen(ctx context.Context, stream string, readErr error) error {
	if err := s.checkStream(ctx, stream); err != nil {
		return err
	}
	return readErr
}

// ruleStream returns the stream of a rule that is named by its place, such as "windows.usage".
func ruleStream(rule string) string {
	section, name, _ := strings.Cut(rule, ".")
	if section == "streams" {
		return name
	}
	return strings.TrimSuffix(section, "s") + "." + name
}
