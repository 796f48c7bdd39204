package peernet

import (
	"context"
	"errors"
	"net"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"

	"replicator/internal/mesh/trust"
)

// handshaker does the server's side of the handshake. The embedded credentials supply what a server never calls.
type handshaker struct {
	credentials.TransportCredentials
	serving context.Context
	network *GRPC
}

func (h handshaker) ServerHandshake(socket net.Conn) (net.Conn, credentials.AuthInfo, error) {
	conn, err := h.network.Trust.Accept(h.serving, socket, h.network.Alarms)
	if err != nil {
		return nil, nil, err
	}
	return conn, caller{conn}, nil
}

func (h handshaker) Clone() credentials.TransportCredentials { return h }

type caller struct{ *trust.Conn }

func (caller) AuthType() string { return "region" }

// CheckCaller refuses a call to Serve whose certificate names another region than this one.
func CheckCaller(ctx context.Context, region string) error {
	if p, ok := peer.FromContext(ctx); ok {
		if c, ok := p.AuthInfo.(caller); ok {
			return c.Expect(region)
		}
	}
	return errors.New("the call did not come through a link's handshake")
}
