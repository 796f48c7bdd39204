package api

import (
	"context"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"
	"google.golang.org/protobuf/proto"

	"replicator/internal/api/apipb"
	"replicator/internal/base/problem"
)

// methods is for gRPC what routes is for HTTP. A method that it lacks is not served.
var methods = map[string]permission{
	apipb.Replicator_Publish_FullMethodName: writes(ofStream),
	apipb.Replicator_Read_FullMethodName:    reads(ofStream),
	apipb.Replicator_Follow_FullMethodName:  reads(ofStream),

	apipb.Groups_SetGroup_FullMethodName:        writes(ofStream),
	apipb.Groups_GetGroup_FullMethodName:        reads(ofStream),
	apipb.Groups_DeleteGroup_FullMethodName:     writes(ofStream),
	apipb.Groups_Receive_FullMethodName:         writes(ofStream),
	apipb.Groups_Ack_FullMethodName:             writes(ofStream),
	apipb.Groups_Nack_FullMethodName:            writes(ofStream),
	apipb.Groups_Extend_FullMethodName:          writes(ofStream),
	apipb.Groups_ListDeadLetters_FullMethodName: reads(ofStream),
	apipb.Groups_Resend_FullMethodName:          writes(ofStream),
}

type refusalKey struct{}

// gate returns the options that put every call through identifyCall, and then through admit.
func (s *server) gate(admit func(context.Context) (context.Context, error)) []grpc.ServerOption {
	return []grpc.ServerOption{
		// A refusal is only noted here. If it were returned, gRPC would never cancel the
		// call's context, and anyone could pile up contexts with far deadlines.
		grpc.InTapHandle(func(ctx context.Context, info *tap.Info) (context.Context, error) {
			admitted, err := s.identifyCall(ctx, info)
			if err == nil {
				admitted, err = admit(admitted)
			}
			if err != nil {
				return context.WithValue(ctx, refusalKey{}, err), nil
			}
			return admitted, nil
		}),
		grpc.ChainStreamInterceptor(s.measureCall, func(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			if err, refused := stream.Context().Value(refusalKey{}).(error); refused {
				return err
			}
			return handle(service, authorizedStream{stream, s, methods[info.FullMethod]})
		}),
	}
}

// identifyCall runs on a call's headers, before any of its message is read.
func (s *server) identifyCall(ctx context.Context, info *tap.Info) (context.Context, error) {
	c, err := s.guard.Authenticate(info.Header["authorization"])
	if err != nil {
		return nil, s.statusOf(ctx, problem.New(problem.Unauthenticated, "%w", err))
	}
	n, declared := methods[info.FullMethodName]
	if !declared {
		return nil, status.Errorf(codes.Unimplemented, "there is no method %.200q; see proto/api", info.FullMethodName)
	}
	if err := n.checkRole(c); err != nil {
		return nil, s.statusOf(ctx, err)
	}
	ctx, leave := c.Enter(ctx)
	context.AfterFunc(ctx, leave)
	return ctx, nil
}

// asStreams describes a service's unary methods as streams of one message, which is the
// same on the wire. gRPC reads a unary call's message before any interceptor can refuse it.
func asStreams(service grpc.ServiceDesc) *grpc.ServiceDesc {
	service.Streams = slices.Clone(service.Streams)
	for _, m := range service.Methods {
		// Without ServerStreams, gRPC would pass the stream interceptor by.
		service.Streams = append(service.Streams, grpc.StreamDesc{StreamName: m.MethodName, ServerStreams: true, Handler: func(impl any, stream grpc.ServerStream) error {
			answer, err := m.Handler(impl, stream.Context(), stream.RecvMsg, nil)
			if err != nil {
				return err
			}
			return stream.SendMsg(answer)
		}})
	}
	service.Methods = nil
	return &service
}

// authorizedStream hands a method only messages that name a stream of its caller's.
type authorizedStream struct {
	grpc.ServerStream
	server *server
	need   permission
}

func (a authorizedStream) RecvMsg(message any) error {
	if err := a.server.receive(a.Context(), message.(proto.Message)); err != nil {
		return err
	}
	stream := ""
	if m, ok := message.(interface{ GetStream() string }); ok {
		stream = m.GetStream()
	}
	if err := a.server.authorize(a.Context(), a.need, func(string) string { return stream }); err != nil {
		return a.server.statusOf(a.Context(), err)
	}
	return nil
}
