package peernet

import (
	"context"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"replicator/internal/links/linkpb"
	"replicator/transport"
)

// Call gives f a client for a peer's Join service, on a connection that lasts as
// long as f. The peer may send up to window bytes that f has not taken.
func (g *GRPC) Call(ctx context.Context, region, address string, window int32, f func(linkpb.JoinClient) error) error {
	client := transport.Client{Dial: func(ctx context.Context, address string) (net.Conn, error) {
		socket, err := g.dial(ctx, region, address)
		if err != nil {
			return nil, err
		}
		return socket, nil
	}}
	err := client.Call(ctx, address, window, func(conn grpc.ClientConnInterface) error { return f(linkpb.NewJoinClient(conn)) })
	if status.Code(err) == codes.Unimplemented {
		return transport.Refuse("what listens at %s does not speak the protocol for joining; upgrade it, or give the address of its listen.link", address)
	}
	return err
}

// joinService holds callers to the name in their certificate. A Fetch names no
// region, so the JoinServer checks whose snapshot it asks for.
type joinService struct{ linkpb.JoinServer }

func (s joinService) Inquire(ctx context.Context, c *linkpb.Caller) (*linkpb.Standing, error) {
	if err := CheckCaller(ctx, c.GetRegion()); err != nil {
		return nil, err
	}
	return s.JoinServer.Inquire(ctx, c)
}

func (s joinService) Apply(ctx context.Context, a *linkpb.Application) (*linkpb.Offer, error) {
	if err := CheckCaller(ctx, a.GetCaller().GetRegion()); err != nil {
		return nil, err
	}
	return s.JoinServer.Apply(ctx, a)
}
