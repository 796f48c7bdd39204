package transport

import (
	"context"
	"errors"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"replicator/internal/pb/linkpb"
)

// maxAnswer leaves room for the manifest of a snapshot of many terabytes.
const maxAnswer = 32 << 20

// Call gives f a client for a peer's Join service, on a connection that lasts as
// long as f. The peer may send up to window bytes that f has not taken.
func Call(dial Dialer, address string, window int32, f func(linkpb.JoinClient) error) error {
	network := GRPC{Dial: dial}
	client, err := grpc.NewClient("passthrough:///peer",
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return network.dial(ctx, address) }),
		grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(2*window),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxAnswer)),
	)
	if err != nil {
		return err
	}
	defer client.Close()
	err = f(linkpb.NewJoinClient(client))
	var remote interface{ GRPCStatus() *status.Status }
	if !errors.As(err, &remote) {
		return err
	}
	if remote.GRPCStatus().Code() == codes.Unimplemented {
		return Refuse("what listens at %s does not speak the protocol for joining; upgrade it, or give the address of its listen.link", address)
	}
	return fromStatus(remote.GRPCStatus().Err())
}

// joinService gives the errors of a JoinServer their codes.
type joinService struct{ linkpb.JoinServer }

func (s joinService) Inquire(ctx context.Context, c *linkpb.Caller) (*linkpb.Standing, error) {
	standing, err := s.JoinServer.Inquire(ctx, c)
	return standing, toStatus(err)
}

func (s joinService) Apply(ctx context.Context, a *linkpb.Application) (*linkpb.Offer, error) {
	offer, err := s.JoinServer.Apply(ctx, a)
	return offer, toStatus(err)
}

func (s joinService) Fetch(req *linkpb.FetchRequest, stream grpc.ServerStreamingServer[linkpb.Piece]) error {
	return toStatus(s.JoinServer.Fetch(req, stream))
}
