package transport

import (
	"context"
	"errors"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"replicator/internal/links/linkpb"
)

// maxAnswer leaves room for the manifest of a snapshot of many terabytes.
const maxAnswer = 32 << 20

// Call gives f a client for a peer's Join service, on a connection that lasts as
// long as f. The peer may send up to window bytes that f has not taken.
func (g *GRPC) Call(ctx context.Context, region, address string, window int32, f func(linkpb.JoinClient) error) error {
	socket, err := g.dial(ctx, region, address)
	if err != nil {
		return err
	}
	defer socket.Close()
	var refusal atomic.Pointer[error]
	client, err := clientOn(watched{socket, func(_ int, err error) {
		if err != nil && Refused(err) {
			refusal.Store(new(err))
		}
	}}, window, maxAnswer)
	if err != nil {
		return err
	}
	defer client.Close()
	err = f(linkpb.NewJoinClient(client))
	if err != nil && refusal.Load() != nil {
		return *refusal.Load()
	}
	var remote interface{ GRPCStatus() *status.Status }
	if !errors.As(err, &remote) {
		return err
	}
	if remote.GRPCStatus().Code() == codes.Unimplemented {
		return Refuse("what listens at %s does not speak the protocol for joining; upgrade it, or give the address of its listen.link", address)
	}
	return fromStatus(remote.GRPCStatus().Err())
}

// joinService holds callers to the name in their certificate, and gives errors their codes.
// A Fetch names no region, so the JoinServer checks whose snapshot it asks for.
type joinService struct{ linkpb.JoinServer }

func (s joinService) Inquire(ctx context.Context, c *linkpb.Caller) (*linkpb.Standing, error) {
	if err := CheckCaller(ctx, c.GetRegion()); err != nil {
		return nil, toStatus(err)
	}
	standing, err := s.JoinServer.Inquire(ctx, c)
	return standing, toStatus(err)
}

func (s joinService) Apply(ctx context.Context, a *linkpb.Application) (*linkpb.Offer, error) {
	if err := CheckCaller(ctx, a.GetCaller().GetRegion()); err != nil {
		return nil, toStatus(err)
	}
	offer, err := s.JoinServer.Apply(ctx, a)
	return offer, toStatus(err)
}

func (s joinService) Fetch(req *linkpb.FetchRequest, stream grpc.ServerStreamingServer[linkpb.Piece]) error {
	return toStatus(s.JoinServer.Fetch(req, stream))
}
