package api

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strconv"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"replicator/internal/api/apipb"
	"replicator/internal/base/problem"
)

// grpcGroupsPath, with a method's name, takes the message of a call from a follower.
const grpcGroupsPath = "/grpc/groups/"

// onLeader describes the service of groups, so that each call is answered by the node that leads.
func (s *server) onLeader() grpc.ServiceDesc {
	service := apipb.Groups_ServiceDesc
	service.Methods = nil
	for _, m := range apipb.Groups_ServiceDesc.Methods {
		handler := func(_ any, ctx context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
			c := &reservation{budget: s.answers, interrupt: callOf(ctx).interrupt}
			defer c.release()
			return m.Handler(groupService{server: s, answer: c}, ctx, decode, func(ctx context.Context, in any, _ *grpc.UnaryServerInfo, serve grpc.UnaryHandler) (out any, err error) {
				begin(ctx)
				err = s.checkRegion(in.(groupRequest).GetRegion())
				switch {
				case err != nil:
					err = problem.New(problem.Precondition, "%w", err)
				case s.region.Follows():
					out, err = s.forwardGroupCall(ctx, m.MethodName, in.(proto.Message), c)
				default:
					out, err = serve(ctx, in)
				}
				if err != nil {
					return nil, s.statusOf(ctx, err)
				}
				return out, nil
			})
		}
		service.Methods = append(service.Methods, grpc.MethodDesc{MethodName: m.MethodName, Handler: handler})
	}
	return service
}

// forwardGroupCall returns the leader's answer undecoded, as the unknown fields of an empty message.
func (s *server) forwardGroupCall(ctx context.Context, method string, in proto.Message, c *reservation) (*emptypb.Empty, error) {
	if proto.Size(in) > maxReceiptsBody {
		return nil, errReceiptsTooLarge
	}
	request, err := proto.Marshal(in)
	if err != nil {
		return nil, err
	}
	receive, _ := in.(*apipb.ReceiveRequest)
	out := new(emptypb.Empty)
	return out, s.waitIf(ctx, receive.GetWait() != nil, func(ctx context.Context) error {
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, grpcGroupsPath+method, bytes.NewReader(request))
		if err != nil {
			return err
		}
		resp, err := s.askLeader(req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if resp.StatusCode != http.StatusOK {
			return refusalIn(resp)
		}
		if err := c.grow(ctx, int(max(0, resp.ContentLength))); err != nil {
			return err
		}
		answer, err := io.ReadAll(resp.Body)
		if err != nil {
			return brokeOff(err)
		}
		out.ProtoReflect().SetUnknown(answer)
		return nil
	})
}

// groupCallRoutes are the leader's end of forwardGroupCall. The stream is in the message, so the handler checks it.
func groupCallRoutes() (all []route) {
	for _, m := range apipb.Groups_ServiceDesc.Methods {
		all = append(all, route{"POST", grpcGroupsPath + m.MethodName, reads(filtered), nil, func(s *server, x *exchange) error { return s.postGroupCall(x, m) }})
	}
	return all
}

func (s *server) postGroupCall(x *exchange, m grpc.MethodDesc) error {
	decode := func(in any) error {
		body, err := s.readBody(x, maxReceiptsBody, errReceiptsTooLarge, false)
		if err != nil {
			return err
		}
		defer body.release()
		if err := decodeRequest(body.bytes, in.(proto.Message)); err != nil {
			return problem.New(problem.Invalid, "the body is not a request of %s: %w", m.MethodName, err)
		}
		need := methods["/"+apipb.Groups_ServiceDesc.ServiceName+"/"+m.MethodName]
		return s.authorize(x.Context(), need, func(string) string { return in.(groupRequest).GetStream() })
	}
	c := s.answerReservation(x)
	defer c.release()
	out, err := m.Handler(groupService{server: s, answer: c}, x.Context(), decode, nil)
	if err != nil {
		return err
	}
	answer, err := proto.Marshal(out.(proto.Message))
	if err != nil {
		return err
	}
	x.w.Header().Set("Content-Length", strconv.Itoa(len(answer)))
	x.begin(http.StatusOK, "application/protobuf")
	_, err = reservedWriter{x, c}.Write(answer)
	return err
}
