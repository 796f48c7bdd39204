package api

import (
	"context"
	"log/slog"
	"net/http"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"replicator/internal/api/access"
	"replicator/internal/api/metrics"
	"replicator/internal/base/wire"
)

// Standby answers for a node that has no region: one that is being admitted to a mesh or a cluster.
type Standby interface {
	Status() wire.Status
	Rejoin() (wire.Rejoin, error)
	Unavailable() error
}

// NewStandbyServers returns the servers of a node that has no region to serve. They
// give its status, take a rejoin, and say of all else that it is unavailable.
func NewStandbyServers(a Standby, guard *access.Guard, m *metrics.Node, log *slog.Logger) (*http.Server, *grpc.Server) {
	s := newServer(context.Background(), nil, guard, log)
	s.metrics = m
	handler := s.serve(standbyRoutes(a), func(*exchange) error { return a.Unavailable() })
	admitAll := func(ctx context.Context) (context.Context, error) { return ctx, nil }
	return &http.Server{
			Handler: handler, ReadHeaderTimeout: sendTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeader,
			ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		}, grpc.NewServer(append(s.gate(admitAll),
			grpc.MaxHeaderListSize(maxHeader), grpc.MaxConcurrentStreams(maxStreams), grpc.ConnectionTimeout(sendTimeout),
			grpc.UnknownServiceHandler(func(any, grpc.ServerStream) error { return status.Error(codes.Unavailable, a.Unavailable().Error()) }),
		)...)
}

func standbyRoutes(a Standby) []route {
	return []route{
		{"GET", "/v1/caller", reads(filtered), nil, (*server).getCaller},
		{"GET", "/{$}", anyone, nil, (*server).getDashboard},
		{"GET", "/assets/{file...}", anyone, nil, (*server).getAsset},
		{"GET", "/metrics", reads(wholeMesh), nil, func(s *server, x *exchange) error { return x.answerWith(s.metrics.OfStandby(a.Status())) }},
		{"GET", "/healthz", anyone, nil, (*server).getHealth},
		{"GET", "/readyz", anyone, nil, func(_ *server, x *exchange) error { return x.notReady(a.Unavailable()) }},
		{"GET", "/v1/status", reads(filtered), nil, func(_ *server, x *exchange) error {
			return x.answerStatus(a.Status(), func(string) bool { return false })
		}},
		{"POST", "/v1/rejoin", administers(wholeMesh), nil, func(_ *server, x *exchange) error {
			answer, err := a.Rejoin()
			if err != nil {
				return err
			}
			return x.answerRejoin(answer)
		}},
	}
}
