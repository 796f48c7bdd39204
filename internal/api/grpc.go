package api

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	_ "google.golang.org/grpc/encoding/gzip" // lets clients compress their calls
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"

	"replicator/internal/api/access"
	"replicator/internal/api/apipb"
	"replicator/internal/api/metrics"
	"replicator/internal/api/requests"
)

const (
	// Requests on their way are limited by number and time, besides the memory for bodies.
	maxArriving     = 128
	arrivalPatience = 15 * time.Second
	// callWindow is what a client may send on a call before the server has memory for it. Left
	// to itself, gRPC would raise that to 16 MiB. connectionWindow holds no memory.
	callWindow       = 128 << 10
	connectionWindow = 16 << 20
	// maxStreams is the most calls on one connection; a client queues the rest.
	maxStreams = 64
	// maxFields is more than a message of maxBody has room for in valid events.
	maxFields = 1 << 20
)

// NewGRPCServer returns a server for the gRPC API with its limits set. Stop ends
// long polls and streams; GracefulStop alone would wait for their clients.
func NewGRPCServer(r *requests.Handler, guard *access.Guard, m *metrics.Node, log *slog.Logger) *grpc.Server {
	s := newServer(context.Background(), r, guard, log)
	s.metrics = m
	srv := grpc.NewServer(append(s.gate(make(arrivals, maxArriving).admit),
		grpc.ChainStreamInterceptor(s.holdRequest),
		grpc.StaticStreamWindowSize(callWindow),
		grpc.StaticConnWindowSize(connectionWindow),
		grpc.MaxHeaderListSize(maxHeader),
		grpc.MaxConcurrentStreams(maxStreams),
		grpc.ConnectionTimeout(sendTimeout),
		grpc.KeepaliveParams(keepalive.ServerParameters{MaxConnectionIdle: idleTimeout, Time: 3 * keepAlive, Timeout: readTimeout}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: keepAlive / 2, PermitWithoutStream: true}),
		grpc.WaitForHandlers(true),
		// Without this handler, gRPC would answer an unknown method before the caller is authenticated.
		grpc.UnknownServiceHandler(func(any, grpc.ServerStream) error {
			return status.Error(codes.Unimplemented, "there is no such method")
		}),
	)...)
	srv.RegisterService(asStreams(apipb.Replicator_ServiceDesc), &service{server: s})
	srv.RegisterService(asStreams(s.onLeader()), nil)
	return srv
}

// arrivals has a slot for each call whose request has not yet arrived whole.
type arrivals chan struct{}

type callKey struct{}

// call gives a method control of its own gRPC stream.
type call struct {
	// arrived gives up the slot and the deadline for the request.
	arrived func()
	// interrupt ends the call, even while it is blocked on its client.
	interrupt func()
	// request holds the bytes that a publish's events point into, until the method returns.
	request *body
}

func (a arrivals) admit(ctx context.Context) (context.Context, error) {
	select {
	case a <- struct{}{}:
	default:
		return nil, status.Errorf(codes.ResourceExhausted, "%d requests are still arriving, which is the limit; try again", cap(a))
	}
	ctx, cancel := context.WithCancel(ctx)
	timer := time.AfterFunc(arrivalPatience, cancel)
	arrived := sync.OnceFunc(func() {
		timer.Stop()
		<-a
	})
	context.AfterFunc(ctx, arrived)
	return context.WithValue(ctx, callKey{}, &call{arrived: arrived, interrupt: cancel}), nil
}

func callOf(ctx context.Context) *call { return ctx.Value(callKey{}).(*call) }

// begin is what every method does first. It returns the function that interrupts the call.
func begin(ctx context.Context) (interrupt func()) {
	c := callOf(ctx)
	c.arrived()
	return c.interrupt
}

// statusOf turns an error of the region or of this package into gRPC's form.
func (s *server) statusOf(ctx context.Context, err error) error {
	if reason := revoked(ctx); reason != nil {
		err = reason
	} else if ctx.Err() != nil {
		return status.FromContextError(ctx.Err()).Err()
	}
	if _, ok := errors.AsType[sendError](err); ok {
		return status.Error(codes.Unavailable, err.Error())
	}
	method, _ := grpc.Method(ctx)
	return status.Error(statusByKind[s.classify(err, method)].code, err.Error())
}

// sendError is a failure to reach the client, which is not the server's fault.
type sendError struct{ error }
